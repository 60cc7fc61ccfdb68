//! Picks vector instructions at run time, so that one binary runs on any processor and is quick on a recent one.

/// Runs `work` compiled for AVX2 if the processor has that. Only what is inlined into it gains, so the closure and the
/// loops that it calls should be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: the processor has every feature that the function is compiled for.
        #[expect(unsafe_code)]
        return unsafe { with_avx2(work) };
    }
    work()
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// A bit for each of the first 64 bytes that is `wanted`. The comparisons compile to vector instructions.
#[inline]
pub fn places(bytes: &[u8], wanted: u8) -> u64 {
    /// Multiplying by it brings the lowest bits of eight bytes together in the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let Some(window) = bytes.first_chunk::<64>() else {
        return bytes.iter().rev().fold(0, |found, byte| found << 1 | u64::from(*byte == wanted));
    };
    let mut truths = [0; 64];
    truths.iter_mut().zip(window).for_each(|(truth, byte)| *truth = u8::from(*byte == wanted));
    let eights = truths.as_chunks::<8>().0.iter().rev();
    eights.fold(0, |found, eight| found << 8 | u64::from_le_bytes(*eight).wrapping_mul(GATHER) >> 56)
}
