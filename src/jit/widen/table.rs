//! The allow-list: each vector instruction that Cranelift may emit, with its 256- and 512-bit forms.

use iced_x86::Code::{self, *};

use self::Kind::*;
use super::carrier::Carrier;

/// How an instruction's operands widen, and what may be folded into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Commutative,
    /// Takes no memory operand.
    RegisterOnly,
    /// Also reads its result's register.
    Accumulates,
    Move,
    /// Stays at 128 bits: it moves a scalar or one quad.
    Narrow,
    HalfSource,
    HalfResult,
    QuadSource,
    QuadResult,
    // These take a mask register at 512 bits.
    Compare32,
    Compare64,
    Blend,
    LaneBits,
    Gather,
    MaskedLoad,
    MaskedStore,
    Scatter,
}

impl Kind {
    pub fn reads_result(self) -> bool {
        matches!(self, Accumulates | Scatter)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub at_256: Code,
    pub at_512: Code,
    pub kind: Kind,
}

const fn form(at_256: Code, at_512: Code, kind: Kind) -> Form {
    Form { at_256, at_512, kind }
}

pub const LOAD: Form = form(VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_zmm_k1z_zmmm512, Move);
pub const STORE: Form = form(VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_zmmm512_k1z_zmm, Move);

macro_rules! allow_list {
    ($($narrow:ident => $at_256:ident, $at_512:ident, $kind:ident;)*) => {
        fn of_arithmetic(code: Code) -> Option<Form> {
            match code {
                $($narrow => Some(form($at_256, $at_512, $kind)),)*
                _ => None,
            }
        }
    };
}

allow_list! {
    VEX_Vaddps_xmm_xmm_xmmm128 => VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er, Commutative;
    VEX_Vaddpd_xmm_xmm_xmmm128 => VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er, Commutative;
    VEX_Vmulps_xmm_xmm_xmmm128 => VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er, Commutative;
    VEX_Vmulpd_xmm_xmm_xmmm128 => VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er, Commutative;
    VEX_Vandps_xmm_xmm_xmmm128 => VEX_Vandps_ymm_ymm_ymmm256, EVEX_Vandps_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vandpd_xmm_xmm_xmmm128 => VEX_Vandpd_ymm_ymm_ymmm256, EVEX_Vandpd_zmm_k1z_zmm_zmmm512b64, Commutative;
    VEX_Vorps_xmm_xmm_xmmm128 => VEX_Vorps_ymm_ymm_ymmm256, EVEX_Vorps_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vorpd_xmm_xmm_xmmm128 => VEX_Vorpd_ymm_ymm_ymmm256, EVEX_Vorpd_zmm_k1z_zmm_zmmm512b64, Commutative;
    VEX_Vxorps_xmm_xmm_xmmm128 => VEX_Vxorps_ymm_ymm_ymmm256, EVEX_Vxorps_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vxorpd_xmm_xmm_xmmm128 => VEX_Vxorpd_ymm_ymm_ymmm256, EVEX_Vxorpd_zmm_k1z_zmm_zmmm512b64, Commutative;
    VEX_Vpaddd_xmm_xmm_xmmm128 => VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vpaddq_xmm_xmm_xmmm128 => VEX_Vpaddq_ymm_ymm_ymmm256, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64, Commutative;
    VEX_Vpaddusb_xmm_xmm_xmmm128 => VEX_Vpaddusb_ymm_ymm_ymmm256, EVEX_Vpaddusb_zmm_k1z_zmm_zmmm512, Commutative;
    VEX_Vpmullw_xmm_xmm_xmmm128 => VEX_Vpmullw_ymm_ymm_ymmm256, EVEX_Vpmullw_zmm_k1z_zmm_zmmm512, Commutative;
    VEX_Vpmulld_xmm_xmm_xmmm128 => VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vpmuludq_xmm_xmm_xmmm128 => VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64, Commutative;
    VEX_Vpminud_xmm_xmm_xmmm128 => VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vpmaxud_xmm_xmm_xmmm128 => VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vpminsd_xmm_xmm_xmmm128 => VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vpmaxsd_xmm_xmm_xmmm128 => VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vpand_xmm_xmm_xmmm128 => VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vpor_xmm_xmm_xmmm128 => VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vpxor_xmm_xmm_xmmm128 => VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, Commutative;
    VEX_Vpandn_xmm_xmm_xmmm128 => VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32, Plain;
    VEX_Vandnps_xmm_xmm_xmmm128 => VEX_Vandnps_ymm_ymm_ymmm256, EVEX_Vandnps_zmm_k1z_zmm_zmmm512b32, Plain;
    VEX_Vandnpd_xmm_xmm_xmmm128 => VEX_Vandnpd_ymm_ymm_ymmm256, EVEX_Vandnpd_zmm_k1z_zmm_zmmm512b64, Plain;
    VEX_Vsubps_xmm_xmm_xmmm128 => VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er, Plain;
    VEX_Vsubpd_xmm_xmm_xmmm128 => VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er, Plain;
    VEX_Vdivps_xmm_xmm_xmmm128 => VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er, Plain;
    VEX_Vdivpd_xmm_xmm_xmmm128 => VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er, Plain;
    VEX_Vminps_xmm_xmm_xmmm128 => VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae, Plain;
    VEX_Vminpd_xmm_xmm_xmmm128 => VEX_Vminpd_ymm_ymm_ymmm256, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae, Plain;
    VEX_Vmaxps_xmm_xmm_xmmm128 => VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae, Plain;
    VEX_Vmaxpd_xmm_xmm_xmmm128 => VEX_Vmaxpd_ymm_ymm_ymmm256, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae, Plain;
    VEX_Vsqrtps_xmm_xmmm128 => VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er, Plain;
    VEX_Vsqrtpd_xmm_xmmm128 => VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er, Plain;
    VEX_Vpsubd_xmm_xmm_xmmm128 => VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32, Plain;
    VEX_Vpsubq_xmm_xmm_xmmm128 => VEX_Vpsubq_ymm_ymm_ymmm256, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64, Plain;
    VEX_Vpsubusb_xmm_xmm_xmmm128 => VEX_Vpsubusb_ymm_ymm_ymmm256, EVEX_Vpsubusb_zmm_k1z_zmm_zmmm512, Plain;
    VEX_Vpabsd_xmm_xmmm128 => VEX_Vpabsd_ymm_ymmm256, EVEX_Vpabsd_zmm_k1z_zmmm512b32, Plain;
    VEX_Vcvtdq2ps_xmm_xmmm128 => VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er, Plain;
    VEX_Vcvttps2dq_xmm_xmmm128 => VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae, Plain;
    VEX_Vpshufb_xmm_xmm_xmmm128 => VEX_Vpshufb_ymm_ymm_ymmm256, EVEX_Vpshufb_zmm_k1z_zmm_zmmm512, Plain;
    VEX_Vpshufd_xmm_xmmm128_imm8 => VEX_Vpshufd_ymm_ymmm256_imm8, EVEX_Vpshufd_zmm_k1z_zmmm512b32_imm8, Plain;
    VEX_Vpshuflw_xmm_xmmm128_imm8 => VEX_Vpshuflw_ymm_ymmm256_imm8, EVEX_Vpshuflw_zmm_k1z_zmmm512_imm8, Plain;
    VEX_Vpshufhw_xmm_xmmm128_imm8 => VEX_Vpshufhw_ymm_ymmm256_imm8, EVEX_Vpshufhw_zmm_k1z_zmmm512_imm8, Plain;
    VEX_Vshufps_xmm_xmm_xmmm128_imm8 => VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8, Plain;
    VEX_Vpalignr_xmm_xmm_xmmm128_imm8 => VEX_Vpalignr_ymm_ymm_ymmm256_imm8, EVEX_Vpalignr_zmm_k1z_zmm_zmmm512_imm8, Plain;
    VEX_Vpunpckldq_xmm_xmm_xmmm128 => VEX_Vpunpckldq_ymm_ymm_ymmm256, EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32, Plain;
    VEX_Vpunpckhdq_xmm_xmm_xmmm128 => VEX_Vpunpckhdq_ymm_ymm_ymmm256, EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32, Plain;
    VEX_Vpunpcklqdq_xmm_xmm_xmmm128 => VEX_Vpunpcklqdq_ymm_ymm_ymmm256, EVEX_Vpunpcklqdq_zmm_k1z_zmm_zmmm512b64, Plain;
    VEX_Vpunpckhqdq_xmm_xmm_xmmm128 => VEX_Vpunpckhqdq_ymm_ymm_ymmm256, EVEX_Vpunpckhqdq_zmm_k1z_zmm_zmmm512b64, Plain;
    VEX_Vroundps_xmm_xmmm128_imm8 => VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae, Plain;
    VEX_Vroundpd_xmm_xmmm128_imm8 => VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae, Plain;
    VEX_Vpsllw_xmm_xmm_imm8 => VEX_Vpsllw_ymm_ymm_imm8, EVEX_Vpsllw_zmm_k1z_zmmm512_imm8, RegisterOnly;
    VEX_Vpslld_xmm_xmm_imm8 => VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8, RegisterOnly;
    VEX_Vpsllq_xmm_xmm_imm8 => VEX_Vpsllq_ymm_ymm_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8, RegisterOnly;
    VEX_Vpsrlw_xmm_xmm_imm8 => VEX_Vpsrlw_ymm_ymm_imm8, EVEX_Vpsrlw_zmm_k1z_zmmm512_imm8, RegisterOnly;
    VEX_Vpsrld_xmm_xmm_imm8 => VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8, RegisterOnly;
    VEX_Vpsrlq_xmm_xmm_imm8 => VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8, RegisterOnly;
    VEX_Vpsraw_xmm_xmm_imm8 => VEX_Vpsraw_ymm_ymm_imm8, EVEX_Vpsraw_zmm_k1z_zmmm512_imm8, RegisterOnly;
    VEX_Vpsrad_xmm_xmm_imm8 => VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8, RegisterOnly;
    VEX_Vfmadd213pd_xmm_xmm_xmmm128 => VEX_Vfmadd213pd_ymm_ymm_ymmm256, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er, Accumulates;
    VEX_Vcmpps_xmm_xmm_xmmm128_imm8 => VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae, Compare32;
    VEX_Vpcmpeqd_xmm_xmm_xmmm128 => VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32, Compare32;
    VEX_Vpcmpgtd_xmm_xmm_xmmm128 => VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32, Compare32;
    VEX_Vcmppd_xmm_xmm_xmmm128_imm8 => VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae, Compare64;
    VEX_Vpcmpeqq_xmm_xmm_xmmm128 => VEX_Vpcmpeqq_ymm_ymm_ymmm256, EVEX_Vpcmpeqq_kr_k1_zmm_zmmm512b64, Compare64;
    VEX_Vpcmpgtq_xmm_xmm_xmmm128 => VEX_Vpcmpgtq_ymm_ymm_ymmm256, EVEX_Vpcmpgtq_kr_k1_zmm_zmmm512b64, Compare64;
    VEX_Vblendvps_xmm_xmm_xmmm128_xmm => VEX_Vblendvps_ymm_ymm_ymmm256_ymm, EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32, Blend;
    VEX_Vpblendvb_xmm_xmm_xmmm128_xmm => VEX_Vpblendvb_ymm_ymm_ymmm256_ymm, EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32, Blend;
    VEX_Vmovmskps_r32_xmm => VEX_Vmovmskps_r32_ymm, EVEX_Vpmovd2m_kr_zmm, LaneBits;
    VEX_Vcvtps2pd_xmm_xmmm64 => VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae, HalfSource;
    VEX_Vcvtpd2ps_xmm_xmmm128 => VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er, HalfResult;
    VEX_Vbroadcastss_xmm_m32 => VEX_Vbroadcastss_ymm_m32, EVEX_Vbroadcastss_zmm_k1z_xmmm32, QuadSource;
    VEX_Vbroadcastss_xmm_xmm => VEX_Vbroadcastss_ymm_xmm, EVEX_Vbroadcastss_zmm_k1z_xmmm32, QuadSource;
    VEX_Vpbroadcastd_xmm_xmmm32 => VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32, QuadSource;
}

/// Moves and spills come in the old SSE encoding even where there is AVX.
pub fn of_instruction(code: Code) -> Option<Form> {
    match code {
        Movdqa_xmm_xmmm128 | Movdqu_xmm_xmmm128 | Movaps_xmm_xmmm128 | Movups_xmm_xmmm128 | Movapd_xmm_xmmm128 => {
            Some(LOAD)
        }
        VEX_Vmovdqu_xmm_xmmm128 | VEX_Vmovups_xmm_xmmm128 | VEX_Vmovupd_xmm_xmmm128 => Some(LOAD),
        Movdqu_xmmm128_xmm | Movups_xmmm128_xmm | Movupd_xmmm128_xmm => Some(STORE),
        VEX_Vmovdqu_xmmm128_xmm | VEX_Vmovups_xmmm128_xmm | VEX_Vmovupd_xmmm128_xmm => Some(STORE),
        VEX_Vmovd_xmm_rm32
        | VEX_Vmovq_xmm_rm64
        | VEX_Vmovd_rm32_xmm
        | VEX_Vmovq_rm64_xmm
        | VEX_Vmovss_xmm_m32
        | VEX_Vmovsd_xmm_m64
        | VEX_Vmovsd_xmm_xmm_xmm
        | VEX_Vpextrd_rm32_xmm_imm8
        | VEX_Vpextrq_rm64_xmm_imm8 => Some(form(code, code, Narrow)),
        _ => of_arithmetic(code),
    }
}

pub fn of_carrier(carrier: Carrier) -> Form {
    match carrier {
        Carrier::ShiftLeft32 => form(VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32, Plain),
        Carrier::ShiftRight32 => form(VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32, Plain),
        Carrier::ShiftRightSigned32 => form(VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32, Plain),
        Carrier::ShiftLeft64 => form(VEX_Vpsllvq_ymm_ymm_ymmm256, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64, Plain),
        Carrier::ShiftRight64 => form(VEX_Vpsrlvq_ymm_ymm_ymmm256, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64, Plain),
        Carrier::MultiplyEven => form(VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64, Commutative),
        Carrier::MultiplyEvenSigned => {
            form(VEX_Vpmuldq_ymm_ymm_ymmm256, EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64, Commutative)
        }
        Carrier::MultiplyHigh16 => form(VEX_Vpmulhuw_ymm_ymm_ymmm256, EVEX_Vpmulhuw_zmm_k1z_zmm_zmmm512, Commutative),
        Carrier::Dot16 => form(VEX_Vpmaddwd_ymm_ymm_ymmm256, EVEX_Vpmaddwd_zmm_k1z_zmm_zmmm512, Commutative),
        Carrier::Permute => form(VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32, Plain),
        Carrier::InsertQuad(_) => {
            form(VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8, QuadSource)
        }
        Carrier::ExtractQuad(_) => {
            form(VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextracti32x4_xmmm128_k1z_zmm_imm8, QuadResult)
        }
        Carrier::Broadcast64 => form(VEX_Vpbroadcastq_ymm_xmmm64, EVEX_Vpbroadcastq_zmm_k1z_xmmm64, QuadSource),
        Carrier::RoundToInt => form(VEX_Vcvtps2dq_ymm_ymmm256, EVEX_Vcvtps2dq_zmm_k1z_zmmm512b32_er, Plain),
        Carrier::FloatToHalf => {
            form(VEX_Vcvtps2ph_xmmm128_ymm_imm8, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae, HalfResult)
        }
        Carrier::HalfToFloat => form(VEX_Vcvtph2ps_ymm_xmmm128, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae, HalfSource),
        Carrier::LoadBytes => form(VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128, QuadSource),
        Carrier::LoadHalves | Carrier::SpreadHalves => {
            form(VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256, HalfSource)
        }
        Carrier::Gather(_) | Carrier::GatherAll(_) => {
            form(VEX_Vpgatherdd_ymm_vm32y_ymm, EVEX_Vpgatherdd_zmm_k1_vm32z, Gather)
        }
        Carrier::MaskedLoad(_) => form(VEX_Vmaskmovps_ymm_ymm_m256, LOAD.at_512, MaskedLoad),
        Carrier::MaskedStore(_) => form(VEX_Vmaskmovps_m256_ymm_ymm, STORE.at_512, MaskedStore),
        Carrier::Rotate(_) => form(INVALID, EVEX_Vprold_zmm_k1z_zmmm512b32_imm8, RegisterOnly),
        Carrier::PackHalves => form(INVALID, EVEX_Vpmovdw_ymmm256_k1z_zmm, HalfResult),
        Carrier::MultiplyLongs => form(INVALID, EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64, Commutative),
        Carrier::UnsignedToFloat => form(INVALID, EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er, Plain),
        Carrier::CompareInts { unsigned: true, .. } => form(INVALID, EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8, Compare32),
        Carrier::CompareInts { .. } => form(INVALID, EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8, Compare32),
        Carrier::Logic(_) => form(INVALID, EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8, Accumulates),
        Carrier::PermuteTwo => form(INVALID, EVEX_Vpermi2d_zmm_k1z_zmm_zmmm512b32, Accumulates),
        Carrier::Scatter(_) => form(INVALID, EVEX_Vpscatterdd_vm32z_k1_zmm, Scatter),
        Carrier::LoadBroadcast => form(VEX_Vbroadcastss_ymm_m32, EVEX_Vbroadcastss_zmm_k1z_xmmm32, QuadSource),
        Carrier::LoadQuad => form(VEX_Vmovups_xmm_xmmm128, VEX_Vmovups_xmm_xmmm128, Narrow),
        Carrier::StoreQuad | Carrier::Prefetch { .. } | Carrier::Discard => {
            form(VEX_Vmovups_xmmm128_xmm, VEX_Vmovups_xmmm128_xmm, Narrow)
        }
        Carrier::Fma { accumulates, negates_product, negates_addend } => {
            fused(if accumulates { Order::Accumulator } else { Order::AddendLast }, negates_product, negates_addend)
        }
    }
}

/// Which operand of a fused multiply is the addend.
#[derive(Clone, Copy)]
pub enum Order {
    AddendSecond,
    AddendLast,
    Accumulator,
}

const FUSED: [[(Code, Code); 4]; 3] = [
    [
        (VEX_Vfmadd132ps_ymm_ymm_ymmm256, EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er),
        (VEX_Vfmsub132ps_ymm_ymm_ymmm256, EVEX_Vfmsub132ps_zmm_k1z_zmm_zmmm512b32_er),
        (VEX_Vfnmadd132ps_ymm_ymm_ymmm256, EVEX_Vfnmadd132ps_zmm_k1z_zmm_zmmm512b32_er),
        (VEX_Vfnmsub132ps_ymm_ymm_ymmm256, EVEX_Vfnmsub132ps_zmm_k1z_zmm_zmmm512b32_er),
    ],
    [
        (VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er),
        (VEX_Vfmsub213ps_ymm_ymm_ymmm256, EVEX_Vfmsub213ps_zmm_k1z_zmm_zmmm512b32_er),
        (VEX_Vfnmadd213ps_ymm_ymm_ymmm256, EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er),
        (VEX_Vfnmsub213ps_ymm_ymm_ymmm256, EVEX_Vfnmsub213ps_zmm_k1z_zmm_zmmm512b32_er),
    ],
    [
        (VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er),
        (VEX_Vfmsub231ps_ymm_ymm_ymmm256, EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er),
        (VEX_Vfnmadd231ps_ymm_ymm_ymmm256, EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er),
        (VEX_Vfnmsub231ps_ymm_ymm_ymmm256, EVEX_Vfnmsub231ps_zmm_k1z_zmm_zmmm512b32_er),
    ],
];

pub fn fused(order: Order, negates_product: bool, negates_addend: bool) -> Form {
    let (at_256, at_512) = FUSED[order as usize][2 * usize::from(negates_product) + usize::from(negates_addend)];
    form(at_256, at_512, Accumulates)
}
