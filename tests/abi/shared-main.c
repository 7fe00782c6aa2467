// The executable half of the shared-library test. The exit code is the line of the failed check.

#include <string.h>

#define CHECK(ok) do { if (!(ok)) return __LINE__; } while (0)

extern int library_data[3];
extern int *const pointers[];
int was_constructed(void), use_overridden(void), has_absent(void), bump(int), dispatch(int, int);
int (*address_of_bump(void))(int);
int (*address_of_main_function(void))(int);
const char *greeting(void);
double scale(double);

int main_data = 7;
int overridden_data = 100;
int main_function(int x) { return 2 * x; }
int overridden(void) { return 11; }

int main(void) {
    CHECK(was_constructed() == 40);
    CHECK(use_overridden() == 111);
    CHECK(bump(3) == 20 && library_data[1] == 23);
    CHECK(pointers[0] == &library_data[2] && pointers[3] == &main_data);
    CHECK(*pointers[1] == 8 && *pointers[2] == 3);
    CHECK(address_of_bump() == bump && address_of_main_function() == main_function);
    CHECK(!has_absent());
    CHECK(strcmp(greeting(), "hello") == 0);
    CHECK(scale(10) > 11.29 && scale(10) < 11.31);
    static const int expected[] = {9, 32, 14, 7, 32, 11, -1};
    for (int key = 0; key < 7; key++) CHECK(dispatch(key, 4) == expected[key]);
    return 0;
}
