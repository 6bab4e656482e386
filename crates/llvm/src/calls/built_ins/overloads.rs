//! The overloads of OpenCL C's built-in functions, in the notation that `signatures` explains.

/// The types that `T` may be: the mangled letters of the scalars, and the lengths, of which 1 is the scalar.
#[derive(Clone, Copy)]
pub struct Domain(pub &'static str, pub &'static [u32]);

/// Names, the types that `T` may be, and signatures. A name that ends in `*` is a prefix.
pub struct Overloads(pub &'static str, pub Domain, pub &'static [&'static str]);

const ANY_LENGTH: &[u32] = &[1, 2, 3, 4, 8, 16];
const NUMBER: &str = "chstijlmHfd";
const INTEGER: &str = "chstijlm";
const FLOAT: &str = "Hfd";

const NONE: Domain = Domain("", &[]);
const NUMBERS: Domain = Domain(NUMBER, ANY_LENGTH);
const INTEGERS: Domain = Domain(INTEGER, ANY_LENGTH);
const FLOATS: Domain = Domain(FLOAT, ANY_LENGTH);
const SCALARS: Domain = Domain(NUMBER, &[1]);
const POINTS: Domain = Domain(FLOAT, &[1, 2, 3, 4]);
const ATOMICS: Domain = Domain("ijlmHfd", &[1]);
const BLOCKS: Domain = Domain("htjm", &[1, 2, 4, 8, 16]);

#[rustfmt::skip]
pub const OVERLOADS: &[Overloads] = &[
    // Work-items and synchronisation.
    Overloads("get_global_id get_local_id get_group_id get_global_size get_local_size get_num_groups \
        get_global_offset get_enqueued_local_size", NONE, &["size j"]),
    Overloads("get_global_linear_id get_local_linear_id", NONE, &["size"]),
    Overloads("get_work_dim get_sub_group_size get_max_sub_group_size get_num_sub_groups \
        get_enqueued_num_sub_groups get_sub_group_id get_sub_group_local_id sub_group_elect", NONE, &["j"]),
    Overloads("get_sub_group_eq_mask get_sub_group_ge_mask get_sub_group_gt_mask get_sub_group_le_mask \
        get_sub_group_lt_mask", NONE, &["j4"]),
    Overloads("barrier mem_fence read_mem_fence write_mem_fence", NONE, &["v j"]),
    Overloads("work_group_barrier sub_group_barrier", NONE, &["v j", "v j scope"]),
    Overloads("get_fence", NONE, &["j *v", "j *Kv"]),

    // Mathematics.
    Overloads("acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp2 \
        exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi sqrt tan tanh \
        tanpi tgamma trunc degrees radians sign", FLOATS, &["T T"]),
    Overloads("atan2 atan2pi copysign fdim fmod hypot maxmag minmag nextafter pow powr remainder",
        FLOATS, &["T T T"]),
    Overloads("fmax fmin", FLOATS, &["T T T", "T T S"]),
    Overloads("fma mad", FLOATS, &["T T T T"]),
    Overloads("fract modf sincos", FLOATS, &["T T *T"]),
    Overloads("frexp lgamma_r", FLOATS, &["T T *I"]),
    Overloads("remquo", FLOATS, &["T T T *I"]),
    Overloads("ilogb", FLOATS, &["I T"]),
    Overloads("ldexp", FLOATS, &["T T I", "T T i"]),
    Overloads("pown rootn", FLOATS, &["T T I"]),
    Overloads("nan", Domain("tjm", ANY_LENGTH), &["N T"]),
    Overloads("half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt half_sin \
        half_sqrt half_tan native_cos native_exp native_exp2 native_exp10 native_log native_log2 native_log10 \
        native_recip native_rsqrt native_sin native_sqrt native_tan", Domain("f", ANY_LENGTH), &["T T"]),
    Overloads("half_divide half_powr native_divide native_powr", Domain("f", ANY_LENGTH), &["T T T"]),
    Overloads("max min", NUMBERS, &["T T T", "T T S"]),
    Overloads("clamp", NUMBERS, &["T T T T", "T T S S"]),
    Overloads("mix", FLOATS, &["T T T T", "T T T S"]),
    Overloads("step", FLOATS, &["T T T", "T S T"]),
    Overloads("smoothstep", FLOATS, &["T T T T", "T S S T"]),
    Overloads("cross", Domain(FLOAT, &[3, 4]), &["T T T"]),
    Overloads("dot distance", POINTS, &["S T T"]),
    Overloads("length", POINTS, &["S T"]),
    Overloads("normalize", POINTS, &["T T"]),
    Overloads("fast_distance", Domain("f", &[1, 2, 3, 4]), &["S T T"]),
    Overloads("fast_length", Domain("f", &[1, 2, 3, 4]), &["S T"]),
    Overloads("fast_normalize", Domain("f", &[1, 2, 3, 4]), &["T T"]),

    // Integers.
    Overloads("abs clz ctz popcount bit_reverse", INTEGERS, &["T T"]),
    Overloads("abs_diff add_sat sub_sat hadd rhadd mul_hi rotate", INTEGERS, &["T T T"]),
    Overloads("mad_hi mad_sat", INTEGERS, &["T T T T"]),
    Overloads("mul24", Domain("ij", ANY_LENGTH), &["T T T"]),
    Overloads("mad24", Domain("ij", ANY_LENGTH), &["T T T T"]),
    Overloads("upsample", Domain("chstij", ANY_LENGTH), &["N T U"]),
    Overloads("bitfield_insert", INTEGERS, &["T T T j j"]),
    Overloads("bitfield_extract_signed bitfield_extract_unsigned", INTEGERS, &["T T j j"]),
    Overloads("dot", Domain("ch", &[4]), &["i T c4", "i T h4"]),
    Overloads("dot_acc_sat", NONE, &["j h4 h4 j", "i c4 c4 i", "i c4 h4 i", "i h4 c4 i"]),
    Overloads("dot_4x8packed_uu_uint dot_4x8packed_ss_int dot_4x8packed_us_int dot_4x8packed_su_int",
        NONE, &["i j j"]),
    Overloads("dot_acc_sat_4x8packed_uu_uint", NONE, &["j j j j"]),
    Overloads("dot_acc_sat_4x8packed_ss_int dot_acc_sat_4x8packed_us_int dot_acc_sat_4x8packed_su_int",
        NONE, &["i j j i"]),

    // Relations, conversions and vectors.
    Overloads("isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered isunordered",
        FLOATS, &["B T T"]),
    Overloads("isfinite isinf isnan isnormal signbit", FLOATS, &["B T"]),
    Overloads("any all", Domain("csil", ANY_LENGTH), &["i T"]),
    Overloads("bitselect", NUMBERS, &["T T T T"]),
    Overloads("select", NUMBERS, &["T T T X", "T T T U"]),
    Overloads("convert_*", NUMBERS, &["N T"]),
    Overloads("shuffle", Domain(NUMBER, &[2, 4, 8, 16]), &["_ T M"]),
    Overloads("shuffle2", Domain(NUMBER, &[2, 4, 8, 16]), &["_ T T M"]),

    // Memory.
    Overloads("vload2 vload3 vload4 vload8 vload16", SCALARS, &["_ size *KT"]),
    Overloads("vstore2 vstore3 vstore4 vstore8 vstore16", NUMBERS, &["v T size *S"]),
    Overloads("vload_half* vloada_half*", NONE, &["_ size *KH"]),
    Overloads("vstore_half* vstorea_half*", Domain("fd", ANY_LENGTH), &["v T size *H"]),
    Overloads("prefetch", NUMBERS, &["v *KT size"]),
    Overloads("async_work_group_copy", NUMBERS, &["_ *T *KT size event"]),
    Overloads("async_work_group_strided_copy", NUMBERS, &["_ *T *KT size size event"]),
    Overloads("wait_group_events", NONE, &["v i *event"]),

    // Atomics.
    Overloads("atomic_add atomic_sub atomic_min atomic_max atomic_and atomic_or atomic_xor",
        Domain("ij", &[1]), &["T *VT T"]),
    Overloads("atomic_xchg", Domain("ijf", &[1]), &["T *VT T"]),
    Overloads("atomic_inc atomic_dec", Domain("ij", &[1]), &["T *VT"]),
    Overloads("atomic_cmpxchg", Domain("ij", &[1]), &["T *VT T T"]),
    Overloads("atom_add atom_sub atom_min atom_max atom_and atom_or atom_xor atom_xchg",
        Domain("ijlm", &[1]), &["T *VT T"]),
    Overloads("atom_inc atom_dec", Domain("ijlm", &[1]), &["T *VT"]),
    Overloads("atom_cmpxchg", Domain("ijlm", &[1]), &["T *VT T T"]),
    Overloads("atomic_work_item_fence", NONE, &["v j order scope"]),
    Overloads("atomic_init atomic_store", ATOMICS, &["v *AT T"]),
    Overloads("atomic_store_explicit", ATOMICS, &["v *AT T order", "v *AT T order scope"]),
    Overloads("atomic_load", ATOMICS, &["T *AT"]),
    Overloads("atomic_load_explicit", ATOMICS, &["T *AT order", "T *AT order scope"]),
    Overloads("atomic_exchange atomic_fetch_add atomic_fetch_sub atomic_fetch_min atomic_fetch_max atomic_fetch_and \
        atomic_fetch_or atomic_fetch_xor", ATOMICS, &["T *AT T"]),
    Overloads("atomic_exchange_explicit atomic_fetch_add_explicit atomic_fetch_sub_explicit \
        atomic_fetch_min_explicit atomic_fetch_max_explicit atomic_fetch_and_explicit atomic_fetch_or_explicit \
        atomic_fetch_xor_explicit", ATOMICS, &["T *AT T order", "T *AT T order scope"]),
    // An `atomic_uintptr_t` and a `ptrdiff_t`.
    Overloads("atomic_fetch_add atomic_fetch_sub", Domain("jm", &[1]), &["T *AT X"]),
    Overloads("atomic_fetch_add_explicit atomic_fetch_sub_explicit",
        Domain("jm", &[1]), &["T *AT X order", "T *AT X order scope"]),
    Overloads("atomic_compare_exchange_strong atomic_compare_exchange_weak", ATOMICS, &["b *AT *T T"]),
    Overloads("atomic_compare_exchange_strong_explicit atomic_compare_exchange_weak_explicit",
        ATOMICS, &["b *AT *T T order order", "b *AT *T T order order scope"]),
    Overloads("atomic_flag_test_and_set atomic_flag_clear", NONE, &["_ *Ai"]),
    Overloads("atomic_flag_test_and_set_explicit atomic_flag_clear_explicit",
        NONE, &["_ *Ai order", "_ *Ai order scope"]),

    // Work-groups and subgroups.
    Overloads("work_group_all work_group_any sub_group_all sub_group_any sub_group_non_uniform_all \
        sub_group_non_uniform_any", NONE, &["i i"]),
    Overloads("work_group_broadcast", SCALARS, &["T T size", "T T size size", "T T size size size"]),
    Overloads("work_group_reduce_* work_group_scan_* sub_group_reduce_* sub_group_scan_* \
        sub_group_non_uniform_reduce_* sub_group_non_uniform_scan_* sub_group_broadcast_first", SCALARS, &["T T"]),
    Overloads("sub_group_broadcast sub_group_non_uniform_broadcast", NUMBERS, &["T T j"]),
    Overloads("sub_group_shuffle sub_group_shuffle_xor sub_group_shuffle_up sub_group_shuffle_down \
        sub_group_clustered_reduce_*", SCALARS, &["T T j"]),
    Overloads("sub_group_rotate", SCALARS, &["T T i"]),
    Overloads("sub_group_clustered_rotate", SCALARS, &["T T i j"]),
    Overloads("sub_group_non_uniform_all_equal", SCALARS, &["i T"]),
    Overloads("sub_group_ballot", NONE, &["j4 i"]),
    Overloads("sub_group_inverse_ballot sub_group_ballot_bit_count sub_group_ballot_inclusive_scan \
        sub_group_ballot_exclusive_scan sub_group_ballot_find_lsb sub_group_ballot_find_msb", NONE, &["j j4"]),
    Overloads("sub_group_ballot_bit_extract", NONE, &["i j4 j"]),
    Overloads("intel_sub_group_shuffle intel_sub_group_shuffle_xor", NUMBERS, &["T T j"]),
    Overloads("intel_sub_group_shuffle_down intel_sub_group_shuffle_up", NUMBERS, &["T T T j"]),
    Overloads("intel_sub_group_broadcast", NUMBERS, &["T T j"]),
    Overloads("intel_sub_group_reduce_* intel_sub_group_scan_*", SCALARS, &["T T"]),
    Overloads("intel_sub_group_block_read*", BLOCKS, &["_ *KT", "_ image i2"]),
    Overloads("intel_sub_group_block_write*", BLOCKS, &["v *S T", "v image i2 T"]),

    // Images.
    Overloads("read_imagef read_imagei read_imageui read_imageh", NONE, &[
        "_ image C", "_ image C i", "_ image sampler C", "_ image sampler F", "_ image sampler F f",
        "_ image sampler F G G",
    ]),
    Overloads("write_imagef", Domain("f", &[1, 4]), &["v image C T"]),
    Overloads("write_imagei", NONE, &["v image C i4"]),
    Overloads("write_imageui", NONE, &["v image C j4"]),
    Overloads("write_imageh", NONE, &["v image C H4"]),
    Overloads("get_image_*", NONE, &["_ image"]),
];
