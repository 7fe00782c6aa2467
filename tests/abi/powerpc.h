#include <stdarg.h>

typedef int Vector __attribute__((vector_size(16)));
typedef struct { float x[7]; } Floats;
typedef struct { double x[8]; } Doubles;
typedef struct { long double x[3]; } Pairs;
typedef struct { Vector x[7]; } Vectors;
typedef struct { __int128 x; } Aligned;
typedef struct { char x[203]; } Large;

#define WIDE ((__int128)5 << 70 | 9)
#define THIRD 0x1.55555555555555555555555p-2L

int floats(Floats, Floats, int, Floats);
int doubles(int, Doubles, Doubles, float);
int wide(int, __int128, Aligned, long, __int128);
int long_doubles(double, long double, long double, Pairs, Pairs, long double);
int vectors(int, Vectors, Vectors, long);
int large(long, Large, int);
int variadic(float, ...);
Doubles reversed(Doubles);
Pairs scaled(Pairs, long double);
__int128 negated(__int128);
