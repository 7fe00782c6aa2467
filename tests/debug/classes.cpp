// Namespaces, templates, inheritance and virtual calls.
volatile int sink, seed = 4;
extern "C" void __cxa_pure_virtual() {}
namespace shapes {
enum class Kind : unsigned char { Round = 1, Square = 200 };

struct Counted { int count = 11; };

class Shape : public virtual Counted {
public:
    static constexpr int limit = -3;
    static int made;
    virtual int area(int scale) const = 0;

protected:
    Kind kind = Kind::Square;
};

int Shape::made = 9;

template <typename T, int Sides> class Regular : public Shape {
    T side;

public:
    explicit Regular(T side) : side(side) {}

    __attribute__((noinline)) int area(int scale) const override {
        sink = scale; // area
        return side * side * scale + Sides;
    }
};
}

using namespace shapes;
int Counted::*member = &Counted::count;

__attribute__((noinline)) int measure(const Shape &shape, int scale) {
    auto twice = [&shape](int factor) { return shape.area(factor * 2) + factor; };
    return twice(scale) + scale + shape.count;
}

int main() {
    Regular<short, 4> square(seed);
    sink = measure(square, seed) + Shape::made;
    return 0;
}

// gdb: break classes.cpp:28
// gdb: continue
// gdb: backtrace
// shows: #0  shapes::Regular<short, 4>::area (this=0x
// shows: scale=8) at classes.cpp:28
// shows: operator()
// shows unoptimised: factor=4
// shows: ) at classes.cpp:38
// shows: measure (shape=..., scale=
// shows unoptimised: 4
// shows: ) at classes.cpp:39
// shows: in main () at classes.cpp:44
// gdb: print *this
// shows: <shapes::Shape> = {<shapes::Counted> = {count = 11}
// shows: kind = shapes::Kind::Square
// shows: }, side = 4
// gdb: print shapes::Shape::limit
// shows: = -3
// gdb: ptype this
// shows: [with T = short] : public shapes::Shape {
// shows: private:
// shows: virtual int area(int) const;
// gdb: frame 2
// gdb: set print object on
// gdb: whatis shape
// shows: real type = const shapes::Regular<short, 4> &
// gdb: print member
// shows: &shapes::Counted::count
// gdb: print Shape::made
// shows: = 9
