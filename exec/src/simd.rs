//! Compiles lane loops twice, for AVX2 with FMA and for any host, and picks at run time.
//!
//! Both give the same bits. A closure takes the features of the function that it is inlined into,
//! so those passed here are marked `#[inline(always)]`.
#![allow(unsafe_code, reason = "the only way to call code built for optional CPU features")]

use std::sync::Arc;

use crate::registers::Registers;

/// Arithmetic on a warp's registers, for the lanes of a mask that is not empty.
pub(crate) type Action = Arc<dyn Fn(&mut Registers<'_>, u32) + Send + Sync>;

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
}

pub(crate) fn action<F: Fn(&mut Registers<'_>, u32) + Send + Sync + 'static>(body: F) -> Action {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,fma,bmi1")]
        fn with_avx2<F: Fn(&mut Registers<'_>, u32) + Send + Sync + 'static>(body: F) -> Action {
            Arc::new(move |registers, mask| body(registers, mask))
        }
        // SAFETY: the features were detected just above.
        return unsafe { with_avx2(body) };
    }
    Arc::new(body)
}

#[inline]
pub(crate) fn call<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,fma,bmi1")]
        fn with_avx2<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        // SAFETY: the features were detected just above.
        return unsafe { with_avx2(body) };
    }
    body()
}
