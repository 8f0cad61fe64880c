// What a kernel's source may use of CUDA, for a compiler of the host. It needs no header, so it compiles quickly.
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static

struct Place { unsigned x; };
extern "C" {
extern Place threadIdx, blockIdx;
void __syncthreads();
void exchange_in_warp(void* value, unsigned bytes, unsigned bit);
}

template <typename T> inline T __shfl_xor_sync(unsigned, T value, unsigned bit) {
    exchange_in_warp(&value, sizeof value, bit);
    return value;
}

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }

// A GPU has an instruction for each of these.
namespace tt {
inline float from_float16(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short to_float16(float value) { return __builtin_bit_cast(unsigned short, (_Float16)value); }
}  // namespace tt

#define UNARY(name) \
    inline float name(float x) { return __builtin_##name##f(x); } \
    inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name) \
    inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
    inline double name(double x, double y) { return __builtin_##name(x, y); }
UNARY(sqrt) UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(erf) UNARY(erfc)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(rint) UNARY(lgamma)
BINARY(copysign) BINARY(hypot) BINARY(fmod) BINARY(atan2) BINARY(pow)
