//! Why a module was refused.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The module breaks a rule of SPIR-V.
    Malformed,
    /// The module needs something that the driver does not have.
    Unsupported,
    /// The module is past one of the stated limits.
    TooLarge,
    /// The host has too little memory to translate it.
    OutOfMemory,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// Byte offset of the instruction at fault, when there is one.
    pub offset: Option<u32>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self { kind, message: message.to_string(), offset: None }
    }

    /// Blames the instruction at `offset`, unless one further in (in a callee, say) has the blame already.
    pub fn at(mut self, offset: u32) -> Self {
        self.offset.get_or_insert(offset);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            ErrorKind::Malformed => "malformed SPIR-V",
            ErrorKind::Unsupported => "unsupported SPIR-V",
            ErrorKind::TooLarge => "SPIR-V past a limit",
            ErrorKind::OutOfMemory => "out of memory",
        };
        write!(f, "{kind}: {}", self.message)
    }
}

impl std::error::Error for Error {}

macro_rules! malformed {
    ($($arg:tt)*) => { $crate::spirv::Error::new($crate::spirv::ErrorKind::Malformed, format_args!($($arg)*)) };
}

macro_rules! unsupported {
    ($($arg:tt)*) => { $crate::spirv::Error::new($crate::spirv::ErrorKind::Unsupported, format_args!($($arg)*)) };
}

/// Refuses the module as malformed unless the condition holds.
macro_rules! require {
    ($condition:expr, $($arg:tt)*) => {
        match $condition {
            true => {}
            false => return Err($crate::spirv::error::malformed!($($arg)*)),
        }
    };
}

pub(crate) use {malformed, require, unsupported};
