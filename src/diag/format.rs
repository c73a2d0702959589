//! `debugPrintfEXT` format strings: C's conversions, with the validation layer's vectors and `%ul`.
//!
//! An argument is read by its type in the shader, so a wrong length modifier cannot garble it.

use std::fmt::Write;

use super::source::Number;

/// The largest width or precision.
pub const MAX_FIELD: usize = 1024;

/// One component of an argument.
#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub number: Number,
    pub width: u32,
    pub bits: u64,
}

impl Scalar {
    fn unsigned(self) -> u64 {
        match self.number {
            Number::Bool => self.bits & 1,
            _ => self.bits & (u64::MAX >> (64 - self.width)),
        }
    }

    fn signed(self) -> i64 {
        // `%d` shows a 32- or 64-bit unsigned value as C does; narrower values keep their own sign.
        if self.number == Number::Bool || (self.number == Number::Unsigned && self.width < 32) {
            return self.unsigned() as i64;
        }
        (self.bits << (64 - self.width)) as i64 >> (64 - self.width)
    }

    pub fn float(self) -> f64 {
        match (self.number, self.width) {
            (Number::Float, 16) => half::f16::from_bits(self.bits as u16).to_f64(),
            (Number::Float, 32) => f32::from_bits(self.bits as u32).into(),
            (Number::Float, _) => f64::from_bits(self.bits),
            (Number::Signed, _) => self.signed() as f64,
            (Number::Unsigned | Number::Bool, _) => self.unsigned() as f64,
        }
    }
}

/// The shortest text that gives the value back.
impl std::fmt::Display for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.number {
            Number::Bool => write!(f, "{}", self.unsigned() != 0),
            Number::Signed => write!(f, "{}", self.signed()),
            Number::Unsigned => write!(f, "{}", self.unsigned()),
            Number::Float if self.width == 64 => write!(f, "{:?}", self.float()),
            Number::Float => write!(f, "{:?}", self.float() as f32),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Conversion {
    left: bool,
    zeros: bool,
    alternate: bool,
    /// What goes before a number that is not negative.
    positive: &'static str,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

/// A parsed format string: each conversion with the text before it, and the text after the last.
#[derive(Debug)]
pub struct Format {
    conversions: Vec<(String, Conversion)>,
    end: String,
}

impl Format {
    pub fn parse(mut rest: &str) -> Result<Format, String> {
        let mut format = Format { conversions: Vec::new(), end: String::new() };
        while let Some((text, after)) = rest.split_once('%') {
            format.end.push_str(text);
            rest = after;
            if eat(&mut rest, "%") {
                format.end.push('%');
            } else {
                format.conversions.push((std::mem::take(&mut format.end), Conversion::parse(&mut rest)?));
            }
        }
        format.end.push_str(rest);
        Ok(format)
    }

    /// `text` as it stands, followed by the plain value of each of `count` arguments.
    pub fn verbatim(text: &str, count: usize) -> Format {
        let mut before = text.to_owned();
        let conversions = (0..count).map(|_| (std::mem::take(&mut before) + " ", Conversion::default())).collect();
        Format { conversions, end: before }
    }

    pub fn argument_count(&self) -> usize {
        self.conversions.len()
    }

    /// Appends the text for `arguments`, each of which is a scalar or a vector.
    pub fn write<A: Iterator<Item = Scalar>>(&self, out: &mut String, arguments: impl Iterator<Item = A>) {
        for ((text, conversion), argument) in self.conversions.iter().zip(arguments) {
            out.push_str(text);
            for (index, scalar) in argument.enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                conversion.write(out, scalar);
            }
        }
        out.push_str(&self.end);
    }
}

fn eat(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn eat_number(rest: &mut &str) -> Result<usize, String> {
    let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    *rest = after;
    let number = if digits.is_empty() { Some(0) } else { digits.parse().ok() };
    number.filter(|&number| number <= MAX_FIELD).ok_or_else(|| format!("a width or precision is above {MAX_FIELD}"))
}

impl Conversion {
    fn parse(rest: &mut &str) -> Result<Conversion, String> {
        let (flags, after) = rest.split_at(rest.find(|c| !"-+ #0".contains(c)).unwrap_or(rest.len()));
        *rest = after;
        let width = eat_number(rest)?;
        let precision = eat(rest, ".").then(|| eat_number(rest)).transpose()?;
        if eat(rest, "v") && !(2..=4).contains(&eat_number(rest)?) {
            return Err("a vector conversion needs v2, v3 or v4".into());
        }
        *rest = rest.trim_start_matches(['l', 'h']);
        let letter = if eat(rest, "ul") { 'x' } else { eat_letter(rest)? };
        Ok(Conversion {
            left: flags.contains('-'),
            zeros: flags.contains('0'),
            alternate: flags.contains('#') || letter == 'p',
            positive: ["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or(""),
            width,
            precision,
            letter,
        })
    }

    fn write(&self, out: &mut String, scalar: Scalar) {
        let (prefix, digits, may_pad_with_zeros) = match self.letter.to_ascii_lowercase() {
            '\0' => return out.push_str(&scalar.to_string()),
            'a' | 'e' | 'f' | 'g' => self.float(scalar.float()),
            _ => self.integer(scalar),
        };
        let padding = self.width.saturating_sub(prefix.len() + digits.len());
        let (before, zeros, after) = match (self.left, self.zeros && may_pad_with_zeros) {
            (true, _) => (0, 0, padding),
            (false, true) => (0, padding, 0),
            (false, false) => (padding, 0, 0),
        };
        let start = out.len();
        let _ = write!(out, "{:before$}{prefix}{:0<zeros$}{digits}{:after$}", "", "", "");
        if self.letter.is_ascii_uppercase() {
            out[start..].make_ascii_uppercase();
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        if negative { "-" } else { self.positive }
    }

    fn integer(&self, scalar: Scalar) -> (String, String, bool) {
        let (value, least) = (scalar.unsigned(), self.precision.unwrap_or(1));
        let (prefix, digits) = match self.letter {
            'd' | 'i' => (self.sign(scalar.signed() < 0), format!("{:0least$}", scalar.signed().unsigned_abs())),
            'u' => ("", format!("{value:0least$}")),
            'o' => ("", format!("{value:0least$o}")),
            _ => (
                if self.alternate && (value != 0 || self.letter == 'p') { "0x" } else { "" },
                format!("{value:0least$x}"),
            ),
        };
        let mut digits = if value == 0 && least == 0 { String::new() } else { digits };
        if self.letter == 'o' && self.alternate && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        (prefix.to_owned(), digits, self.precision.is_none())
    }

    fn float(&self, value: f64) -> (String, String, bool) {
        let sign = self.sign(value.is_sign_negative() && !value.is_nan()).to_owned();
        if !value.is_finite() {
            return (sign, if value.is_nan() { "nan" } else { "inf" }.to_owned(), false);
        }
        let (value, precision) = (value.abs(), self.precision.unwrap_or(6));
        let letter = self.letter.to_ascii_lowercase();
        let (mut mantissa, exponent) = match letter {
            'f' => (format!("{value:.precision$}"), String::new()),
            'e' => scientific(value, precision),
            'g' => general(value, precision.max(1), self.alternate),
            _ => hexadecimal(value, self.precision),
        };
        if self.alternate && !mantissa.contains('.') {
            mantissa.push('.');
        }
        (sign + if letter == 'a' { "0x" } else { "" }, mantissa + &exponent, true)
    }
}

fn eat_letter(rest: &mut &str) -> Result<char, String> {
    match rest.chars().next() {
        Some(letter) if "diouxXaAeEfFgGp".contains(letter) => {
            *rest = &rest[1..];
            Ok(letter)
        }
        Some(letter) => Err(format!("%{letter} is not a conversion")),
        None => Err("it ends inside a conversion".into()),
    }
}

fn decimal_parts(value: f64, precision: usize) -> (String, i32) {
    let text = format!("{value:.precision$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

fn scientific(value: f64, precision: usize) -> (String, String) {
    let (mantissa, exponent) = decimal_parts(value, precision);
    (mantissa, format!("e{exponent:+03}"))
}

fn general(value: f64, digits: usize, keep_zeros: bool) -> (String, String) {
    let (_, exponent) = decimal_parts(value, digits - 1);
    let (mantissa, exponent) = if (-4..digits as i32).contains(&exponent) {
        (format!("{value:.*}", (digits as i32 - 1 - exponent) as usize), String::new())
    } else {
        scientific(value, digits - 1)
    };
    (if keep_zeros { mantissa } else { without_trailing_zeros(&mantissa) }, exponent)
}

fn without_trailing_zeros(mantissa: &str) -> String {
    if mantissa.contains('.') { mantissa.trim_end_matches('0').trim_end_matches('.') } else { mantissa }.to_owned()
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let mut significand = fraction | u64::from(biased != 0) << 52;
    let kept = precision.unwrap_or(DIGITS);
    if kept < DIGITS {
        let dropped = 4 * (DIGITS - kept);
        significand += (1 << (dropped - 1)) - 1 + (significand >> dropped & 1);
    }
    let fraction = format!("{:013x}", significand & ((1 << 52) - 1));
    let mantissa = format!("{:x}.{fraction:0<kept$.kept$}", significand >> 52);
    let mantissa = match precision {
        None => without_trailing_zeros(&mantissa),
        Some(_) => mantissa.trim_end_matches('.').to_owned(),
    };
    (mantissa, format!("p{exponent:+}"))
}

#[cfg(test)]
mod tests {
    use std::ffi::{CStr, CString};

    use super::*;

    fn scalar(number: Number, width: u32, bits: u64) -> Scalar {
        Scalar { number, width, bits }
    }

    fn print(format: &str, arguments: &[&[Scalar]]) -> String {
        let mut text = String::new();
        Format::parse(format).unwrap().write(&mut text, arguments.iter().map(|argument| argument.iter().copied()));
        text
    }

    #[test]
    fn reads_each_argument_by_its_own_type() {
        let long = scalar(Number::Signed, 64, -42i64 as u64);
        let double = scalar(Number::Float, 64, 1e300f64.to_bits());
        assert_eq!(print("%ld %x %g", &[&[long], &[scalar(Number::Unsigned, 32, 255)], &[double]]), "-42 ff 1e+300");
        let bytes = [scalar(Number::Signed, 8, 0xff), scalar(Number::Unsigned, 8, 0xff)];
        assert_eq!(print("(%v2d) 100%%", &[&bytes]), "(-1, 255) 100%");
        let halves = [scalar(Number::Float, 16, 0x3c00), scalar(Number::Float, 16, 0xc100)];
        assert_eq!(print("%1.2v2f", &[&halves]), "1.00, -2.50");
        let address = [scalar(Number::Unsigned, 64, 1 << 40)];
        assert_eq!(print("%ul %lu %p", &[&address[..]; 3]), "10000000000 1099511627776 0x10000000000");
    }

    #[test]
    fn refuses_what_is_not_a_conversion() {
        for format in ["%s", "%n", "%", "%5", "%v9f", "%*d", "%99999999999999999999999d", "%.2000f", "%é"] {
            assert!(Format::parse(format).is_err(), "{format}");
        }
    }

    #[test]
    fn agrees_with_the_c_library() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let flags: String = "-+ #0".chars().filter(|_| random.u8(..4) == 0).collect();
            let precision = if random.bool() { format!(".{}", random.u8(..16)) } else { String::new() };
            let letter = char::from(*random.choice(b"diouxXaAeEfFgG").unwrap());
            let format = format!("%{flags}{}{precision}{letter}", random.u8(1..20));
            let integer = random.i32(..) >> random.u32(..32);
            let floats = [0.0, -0.0, 0.5, 2.5, 5e-324, f64::INFINITY, f64::from(integer) / 1e7, f64::from(integer)];
            let float = random.choice(floats).unwrap();
            let (c_format, mut expected) = (CString::new(format.as_str()).unwrap(), [0u8; 128]);
            let (buffer, size) = (expected.as_mut_ptr().cast(), expected.len());
            let argument = if "diouxX".contains(letter) {
                // SAFETY: the buffer has `size` bytes and the format takes one int.
                unsafe { libc::snprintf(buffer, size, c_format.as_ptr(), integer) };
                scalar(Number::Signed, 32, integer as u64)
            } else {
                // SAFETY: the buffer has `size` bytes and the format takes one double.
                unsafe { libc::snprintf(buffer, size, c_format.as_ptr(), float) };
                scalar(Number::Float, 64, float.to_bits())
            };
            let expected = CStr::from_bytes_until_nul(&expected).unwrap().to_str().unwrap();
            assert_eq!(print(&format, &[&[argument]]), expected, "{format} of {argument}");
        }
    }
}
