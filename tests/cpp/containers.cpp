// A small interpreter, written with the standard containers, virtual calls, exceptions and thread-locals.
// The exit code is the line of the failed check.
#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <pthread.h>
#include <stdexcept>
#include <stdlib.h>
#include <string>
#include <unordered_map>
#include <vector>

#define CHECK(ok) do { if (!(ok)) _Exit(__LINE__); } while (0)

static int finished_threads;
struct Statistics {
  std::map<std::string, int> errors;
  int nodes = 0;
  ~Statistics() { __atomic_fetch_add(&finished_threads, 1, __ATOMIC_SEQ_CST); }
};
thread_local Statistics statistics;

using Scope = std::unordered_map<std::string, long long>;

struct Node {
  Node() { statistics.nodes++; }
  virtual ~Node() { statistics.nodes--; }
  virtual long long value(const Scope &) const = 0;
};
struct Printable {
  virtual std::string text() const = 0;
};
struct Leaf : virtual Node, Printable {
  std::string word;
  explicit Leaf(std::string word) : word(std::move(word)) {}
  long long value(const Scope &scope) const override { return word[0] <= '9' ? std::stoll(word) : scope.at(word); }
  std::string text() const override { return "<" + word + ">"; }
};
struct Operation : virtual Node {
  char mark;
  std::unique_ptr<Node> left, right;
  long long value(const Scope &scope) const override {
    long long a = left->value(scope), b = right->value(scope);
    if (mark == '/' && b == 0) throw std::domain_error("division by zero");
    return mark == '+' ? a + b : mark == '*' ? a * b : a / b;
  }
};

static std::unique_ptr<Node> parse(std::deque<std::string> &words) {
  if (words.empty()) throw std::runtime_error("the text ends early");
  std::string word = words.front();
  words.pop_front();
  if (word.find_first_of("+*/") == std::string::npos) return std::make_unique<Leaf>(word);
  auto operation = std::make_unique<Operation>();
  operation->mark = word[0];
  operation->left = parse(words);
  operation->right = parse(words);
  return operation;
}

static long long evaluate(std::deque<std::string> words, const Scope &scope) {
  try {
    return parse(words)->value(scope);
  } catch (const std::out_of_range &) {
    statistics.errors["range"]++;
  } catch (const std::exception &error) {
    statistics.errors[error.what()]++;
  }
  return -1;
}

static void *work(void *argument) {
  long long x = (long)argument;
  Scope scope;
  for (int i = 0; i < 100; i++) scope["v" + std::to_string(i)] = x * i;
  for (int round = 0; round < x; round++) {
    CHECK(evaluate({"+", "*", "v3", "5000000000", "/", "v99", "9"}, scope) == x * 15000000011);
    CHECK(evaluate({"+", "v1", "/", "1", "v0"}, scope) == -1);
    CHECK(evaluate({"*", "+", "1", "a name too long for a short string"}, scope) == -1);
    CHECK(evaluate({"+", "1", "unknown"}, scope) == -1);
    CHECK(evaluate({"99999999999999999999"}, scope) == -1);
  }
  std::map<std::string, int> expected{{"division by zero", x}, {"range", 2 * x}, {"the text ends early", x}};
  CHECK(statistics.errors == expected && statistics.nodes == 0);
  return nullptr;
}

// A vector that fails to grow is left as it was.
struct Fragile {
  static int alive, copies_left;
  int number;
  Fragile(int number) : number(number) { alive++; }
  Fragile(const Fragile &other) : number(other.number) {
    if (copies_left-- == 0) throw std::length_error("no more copies");
    alive++;
  }
  Fragile &operator=(const Fragile &) = default;
  ~Fragile() { alive--; }
};
int Fragile::alive, Fragile::copies_left = 1 << 20;

int main() {
  pthread_t threads[3];
  for (long i = 0; i < 3; i++) CHECK(pthread_create(&threads[i], nullptr, work, (void *)(i + 2)) == 0);
  work((void *)7);
  for (pthread_t thread : threads) pthread_join(thread, nullptr);
  CHECK(finished_threads == 3);

  std::shared_ptr<Node> node = std::make_shared<Leaf>("x");
  CHECK(dynamic_cast<Printable &>(*node).text() == "<x>" && !dynamic_cast<Operation *>(node.get()));

  std::vector<Fragile> numbers;
  for (int i = 0; i < 64; i++) numbers.emplace_back(i * 37 % 64);
  std::sort(numbers.begin(), numbers.end(), [](auto &a, auto &b) { return a.number < b.number; });
  Fragile::copies_left = 40;
  try {
    numbers.reserve(1000);
    CHECK(false);
  } catch (const std::logic_error &) {
    CHECK(Fragile::alive == 64 && numbers.size() == 64 && numbers.capacity() < 1000);
  }
  for (int i = 0; i < 64; i++) CHECK(numbers[i].number == i);
}
