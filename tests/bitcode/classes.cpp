// What C++ adds to the IR: comdats, tables of virtual functions, and more kinds of debug metadata.
// It is never run.
namespace shapes {
inline namespace v1 {
enum class Side : unsigned char { Left, Right = 200 };

template <class T, int N> struct Array {
    static constexpr int length = N;
    static inline int uses = 1;
    T items[N];
    template <class F> T fold(F &&step) const {
        T sum{};
        for (const T &item : items) sum = step(sum, item);
        return sum + uses++;
    }
};

struct Point { int x, y; };
struct Pixel : Point { Side side; };
} // namespace v1
} // namespace shapes
using namespace shapes;
using shapes::Pixel;

template <class... T> static int total(T... parts) { return (0 + ... + parts); }

int area(const Array<int, 5> &sizes, Pixel &&pixel, int Point::*axis) {
    auto [x, y] = static_cast<Point &>(pixel);
    return sizes.fold([&](int sum, int size) { return sum + size * pixel.*axis; }) + total(x, y, int(pixel.side));
}

#if !defined __bpf__ && !defined __AMDGPU__
struct Named { virtual const char *name() const { return "none"; } virtual ~Named() = default; };
struct Sized { virtual long size() const = 0; };
struct Box final : Named, virtual Sized {
    long width;
    explicit Box(long width);
    ~Box() override;
    long size() const override { return width * width; }
};
Box::Box(long width) : width(width) {}
Box::~Box() { Array<int, 5>::uses--; }

long observe(const Sized &);
static Box first(observe(Box(1)));

long call(Named *named, long (Sized::*method)() const) {
    static Box lazy(named->name()[0]);
    Box *box = dynamic_cast<Box *>(named);
    long result = ((box ? *box : lazy).*method)() + first.size();
    delete named;
    return result;
}

#ifdef __cpp_exceptions
long guarded(long width) {
    try {
        Box box(width);
        if (observe(box) < 0) throw Point{1, 2};
        return observe(first);
    } catch (const Point &point) {
        return point.y;
    } catch (...) {
        throw;
    }
}
#endif
#endif
