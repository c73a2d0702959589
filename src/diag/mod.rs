//! Diagnostics: settings, pipeline logs, printf, the source model, checkers and the debugger.

pub mod addresses;
mod config;
pub mod debugger;
mod executable;
pub mod format;
mod hub;
mod instrument;
mod log;
mod message;
mod messengers;
mod order;
mod perf;
pub mod source;
mod spool;
mod summary;

pub use config::{Checks, Compat, Config, DebugFlags, config};
pub use executable::{Executable, Listing, Statistic};
pub use hub::Hub;
pub use instrument::instrument;
pub use log::{History, Log, ObjectKind};
pub use message::{Level, printable};
pub use messengers::{Delivery, Listener, Messengers, Subject};
pub use source::{Place, Source};
pub use summary::Summary;
