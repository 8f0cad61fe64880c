// What the source of every formula starts with. It includes no header, so it compiles quickly and anywhere.
// Each function means what NumPy's ufunc of that name does.

typedef long long int64;
typedef unsigned long long uint64;
#define FUNCTION template <typename T> __device__ __forceinline__ T

namespace tt {

// A half is computed with as a float.
#ifdef __CUDA_ARCH__
__device__ __forceinline__ float from_float16(unsigned short bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}
__device__ __forceinline__ unsigned short to_float16(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
#endif
__device__ __forceinline__ float from_bfloat16(unsigned short bits) { return __uint_as_float((unsigned)bits << 16); }
__device__ __forceinline__ unsigned short to_bfloat16(float value) {
    unsigned bits = __float_as_uint(value);
    return value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
__device__ __forceinline__ float infinity() { return __uint_as_float(0x7f800000); }

// A GPU clamps a float that an integer dtype cannot hold. These do what x86 does, and a narrower dtype wraps.
template <typename T> __device__ __forceinline__ int to_int32(T x) {
    return fabs(x) < T(2147483648.0) ? (int)x : (int)(1u << 31);
}
template <typename T> __device__ __forceinline__ int64 to_int64(T x) {
    return fabs(x) < T(9223372036854775808.0) ? (int64)x : (int64)(1ull << 63);
}

// Integers wrap around, which C++ promises only of unsigned ones.
template <typename T> struct Wrapping { typedef unsigned type; };
template <> struct Wrapping<int64> { typedef uint64 type; };
template <> struct Wrapping<float> { typedef float type; };
template <> struct Wrapping<double> { typedef double type; };
#define WRAPPING(x) ((typename Wrapping<T>::type)(x))

FUNCTION add(T x, T y) { return T(WRAPPING(x) + WRAPPING(y)); }
FUNCTION subtract(T x, T y) { return T(WRAPPING(x) - WRAPPING(y)); }
FUNCTION multiply(T x, T y) { return T(WRAPPING(x) * WRAPPING(y)); }
FUNCTION negative(T x) { return T(-WRAPPING(x)); }
FUNCTION square(T x) { return multiply(x, x); }
FUNCTION reciprocal(T x) { return 1 / x; }
FUNCTION absolute(T x) { return x > 0 ? x : negative(x); }
__device__ __forceinline__ float absolute(float x) { return fabs(x); }
__device__ __forceinline__ double absolute(double x) { return fabs(x); }
FUNCTION invert(T x) { return T(~x); }
__device__ __forceinline__ bool invert(bool x) { return !x; }
FUNCTION sign(T x) { return x != x ? x : T((x > 0) - (T(0) > x)); }
template <typename T> __device__ __forceinline__ bool has_sign(T x) { return copysign(T(1), x) < 0; }

FUNCTION maximum(T x, T y) { return x > y || x != x ? x : y; }
FUNCTION minimum(T x, T y) { return x < y || x != x ? x : y; }
FUNCTION fmax(T x, T y) { return x > y || y != y ? x : y; }
FUNCTION fmin(T x, T y) { return x < y || y != y ? x : y; }

FUNCTION ndtr(T x) { return erfc(x * T(-0.70710678118654752440)) * T(0.5); }
FUNCTION logaddexp(T x, T y) {
    return x == y ? x + T(0.69314718055994530942) : maximum(x, y) + log1p(exp(-fabs(x - y)));
}

// The asymptotic series, after a reflection and a recurrence have made the argument large.
__device__ inline float digamma(float given) {
    double x = given, shift = 0;
    if (x == 0) return -1 / given;
    if (x < 0) {
        if (x == floor(x)) return infinity() - infinity();
        shift = -3.14159265358979323846 / tan(3.14159265358979323846 * (x - rint(x)));
        x = 1 - x;
    }
    for (; x < 10; x += 1) shift -= 1 / x;
    double r = 1 / (x * x), tail = r * (1. / 12 - r * (1. / 120 - r * (1. / 252 - r * (1. / 240 - r / 132))));
    return shift + log(x) - 0.5 / x - tail;
}

// As in Python, the remainder has the divisor's sign, and the quotient is exact: 1 // 0.1 is 9.
FUNCTION remainder(T x, T y) {
    T rest = fmod(x, y);
    return rest == 0 ? copysign(T(0), y) : (rest < 0) != (y < 0) ? rest + y : rest;
}
FUNCTION floor_divide(T x, T y) {
    T rest = fmod(x, y), whole = (x - rest) / y - T(rest != 0 && (rest < 0) != (y < 0));
    if (y == 0) return x / y;
    return whole == 0 ? copysign(T(0), x / y) : floor(whole) + T(whole - floor(whole) > T(0.5));
}

// SplitMix64, as on the CPU.
__device__ __forceinline__ int random(int64 key, int64 position) {
    uint64 mixed = (uint64)key + (uint64)position * 0x9E3779B97F4A7C15ull;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9ull;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBull;
    return (int)(mixed >> 32);
}

// The value of the thread whose number differs from this one's in one bit. The whole block must call it.
FUNCTION of_partner(T value, unsigned bit) {
    if (bit < 32) return T(__shfl_xor_sync(0xffffffffu, +value, bit));
    __shared__ T values[THREADS];
    __syncthreads();  // A slower warp may still be reading what the previous call left.
    values[threadIdx.x] = value;
    __syncthreads();
    return values[threadIdx.x ^ bit];
}

}  // namespace tt

// Gives each thread of a line's team the combination of all their totals.
#define OVER_TEAM(total, combine) \
    for (unsigned bit = spacing; bit < spacing * team; bit *= 2) total = combine(total, tt::of_partner(total, bit))
