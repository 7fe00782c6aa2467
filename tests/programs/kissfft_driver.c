/* Transforms tones in noise there and back, at sizes that use each butterfly. Rounding differs with the
   C library and with fused operations, so it prints only what is far above that. */
#include <stdint.h>
#include <stdio.h>

#include "kiss_fftnd.h"
#include "kiss_fftr.h"

enum { MAX = 4096, ROUNDS = 24 };
static kiss_fft_cpx signal_[MAX], spectrum[MAX], back[MAX];
static float real[MAX], real_back[MAX];

static float power(kiss_fft_cpx z) { return z.r * z.r + z.i * z.i; }

static int report(const char *kind, int size, int bins) {
    int peak = 1;
    float error = 0;
    for (int i = 1; i < bins; i++)
        peak = power(spectrum[i]) > 1.01f * power(spectrum[peak]) ? i : peak;
    for (int i = 0; i < size; i++)
        error += power((kiss_fft_cpx){back[i].r / size - signal_[i].r, 0});
    printf("%s %d: bin %d has %.2f\n", kind, size, peak, power(spectrum[peak]) / size / size);
    return !(error < 1e-6f);
}

int main(void) {
    static const int sizes[] = {2048, 1458, 2500, 1540}, cube[] = {16, 12, 20};
    uint32_t state = 1;
    int failures = 0;
    for (int i = 0; i < MAX; i++) {
        state = state * 1664525u + 1013904223u;
        signal_[i].r = real[i] = (i % 10 < 5 ? 1 : -1) + (state >> 16) / 262144.0f;
    }
    for (int which = 0; which < 4; which++) {
        int size = sizes[which];
        kiss_fft_cfg there = kiss_fft_alloc(size, 0, NULL, NULL), home = kiss_fft_alloc(size, 1, NULL, NULL);
        for (int round = 0; round < ROUNDS; round++)
            kiss_fft(there, signal_, spectrum), kiss_fft(home, spectrum, back);
        failures += report("complex", size, size);

        kiss_fftr_cfg half = kiss_fftr_alloc(size, 0, NULL, NULL), whole = kiss_fftr_alloc(size, 1, NULL, NULL);
        for (int round = 0; round < ROUNDS; round++)
            kiss_fftr(half, real, spectrum), kiss_fftri(whole, spectrum, real_back);
        for (int i = 0; i < size; i++)
            back[i].r = real_back[i];
        failures += report("real", size, size / 2);
    }
    kiss_fftnd(kiss_fftnd_alloc(cube, 3, 0, NULL, NULL), signal_, spectrum);
    kiss_fftnd(kiss_fftnd_alloc(cube, 3, 1, NULL, NULL), spectrum, back);
    return failures + report("cube", 16 * 12 * 20, 16 * 12 * 20);
}
