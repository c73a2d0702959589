//! Diagnostics: settings, pipeline logs, printf, the source model, checkers and the debugger.

mod config;
mod executable;
mod hub;
mod log;
mod log_file;
mod message;
mod messengers;
mod order;
pub mod source;
mod spool;

pub use config::{Checks, Compat, Config, DebugFlags, config};
pub use executable::{Executable, Listing, Statistic};
pub use hub::{CommandState, Fault, Hub};
pub use log::{History, Log, ObjectKind};
pub use message::{Level, printable};
pub use messengers::{Delivery, Listener, Messengers, Subject};
pub use order::Key;
pub use source::{Place, Source};
