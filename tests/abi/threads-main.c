// The executable half of the test of thread-local storage. The exit code is the line of the failed check.

#include <pthread.h>
#include <stdlib.h>

#define CHECK(ok) do { if (!(ok)) _Exit(__LINE__); } while (0)

extern _Thread_local int general;
extern _Thread_local short initial __attribute__((tls_model("global-dynamic")));
_Thread_local int of_main = 6;
static _Thread_local volatile double local[9000] __attribute__((tls_model("local-exec"))) = {[8999] = 0.5};

int *address_of_general(void);
long long advance(int rounds);

static void *work(void *argument) {
    int rounds = (long)argument;
    CHECK(address_of_general() == &general && general == 1 && local[8999] == 0.5);
    local[8999] += rounds;
    CHECK(advance(rounds) == 23 + rounds * 1112);
    CHECK(general == 1 + rounds && initial == 5 + 1000 * rounds && of_main == 6 + 10 * rounds);
    CHECK(local[8999] == rounds + 0.5);
    return &general;
}

int main(void) {
    void *own = work((void *)2);
    for (long rounds = 3; rounds < 6; rounds++) {
        pthread_t thread;
        void *other;
        CHECK(pthread_create(&thread, 0, work, (void *)rounds) == 0 && pthread_join(thread, &other) == 0);
        CHECK(other != own);
    }
    CHECK(general == 3);
    return 0;
}
