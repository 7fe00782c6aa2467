// The library half of the shared-library test: each way in which position-independent code reaches
// a symbol. shared-main.c has the checks.

extern int main_data;
extern int main_function(int);
extern int absent(void) __attribute__((weak));

int library_data[3] = {10, 20, 30};
__attribute__((visibility("hidden"))) int hidden_data = 5;
static int private_data;
int *const pointers[] = {&library_data[2], &hidden_data, &private_data, &main_data};

static int constructed;
__attribute__((constructor)) static void construct(void) { constructed = main_function(20); }
int was_constructed(void) { return constructed; }

// The executable defines both of these too, and its definitions must win.
int overridden_data = -1;
__attribute__((weak)) int overridden(void) { return -1; }
int use_overridden(void) { return overridden() + overridden_data; }

int bump(int by) {
    private_data += by;
    hidden_data += by;
    library_data[1] += by;
    return main_function(main_data + private_data);
}

int (*address_of_bump(void))(int) { return bump; }
int (*address_of_main_function(void))(int) { return main_function; }
int has_absent(void) { return absent != 0; }
const char *greeting(void) { return "hello"; }
double scale(double x) { return x * 1.1 + 0.3; }

int dispatch(int key, int x) {
    switch (key) {
    case 0: return main_function(x) + 1;
    case 1: return x * hidden_data;
    case 2: return x ^ library_data[0];
    case 3: return overridden() - x;
    case 4: return x << private_data;
    case 5: return x + main_data;
    default: return -1;
    }
}
