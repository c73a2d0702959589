//! The source-level debugger: a Debug Adapter Protocol server on loopback, which instrumented shaders call into.

mod evaluate;
mod expression;
mod inspect;
pub mod program;
mod requests;
mod session;
mod values;
mod wire;

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

pub(super) use self::evaluate::Subgroup;
use self::program::Program;
use self::session::{Cause, Client, Session};
use super::instrument::Invocation;
use super::message::to_stderr;
use super::{Level, Messengers, config};
use crate::ir::set_bits;

/// A client that takes no data for this long is disconnected, so that it cannot hold up the application.
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);
/// Connections are served one at a time, so one that is slow with its first message gives way to the next.
const GREETING_TIMEOUT: Duration = Duration::from_secs(3);
const EXIT_TIMEOUT: Duration = Duration::from_millis(200);

pub(super) struct Debugger {
    address: SocketAddr,
    process: u32,
    session: Mutex<Session>,
    /// Signalled after each request.
    changed: Condvar,
    /// Not zero while `Session::finding` waits for its shader. Generated code reads it.
    pub has_finding: AtomicU32,
}

/// The debugger, if it is on and could have its port. The first call starts it.
pub(super) fn get() -> Option<&'static Debugger> {
    static DEBUGGER: OnceLock<Option<Arc<Debugger>>> = OnceLock::new();
    let port = config().dap_port?;
    let complain = |error: &std::io::Error| {
        Messengers::default().report(Level::Error, format!("the debugger cannot listen on port {port}: {error}"));
    };
    DEBUGGER.get_or_init(|| Debugger::listen(port).inspect_err(complain).ok()).as_deref()
}

/// Starts the server if the settings ask for one, and returns its address.
pub fn start() -> Option<SocketAddr> {
    get().map(|debugger| debugger.address)
}

/// Serves the messages in `bytes` with no connection and no shader. It is the entry point for fuzzing.
pub fn serve_bytes(mut bytes: &[u8]) {
    let mut session = Session::default();
    while wire::read_message(&mut bytes).is_ok_and(|request| session.serve(&request)) {}
}

/// Editors take a connection that just closes for a crash of the debugger.
extern "C" fn say_goodbye() {
    // A forked child has the connection too.
    let own = get().filter(|debugger| debugger.process == std::process::id());
    if let Some(mut session) = own.and_then(|debugger| debugger.session.try_lock_for(EXIT_TIMEOUT)) {
        session.client.event("terminated", serde_json::json!({}));
    }
}

impl Debugger {
    fn listen(port: u16) -> std::io::Result<Arc<Debugger>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let address = listener.local_addr()?;
        let session = Mutex::new(Session { awaits_client: config().dap_wait, ..Session::default() });
        let debugger = Arc::new(Debugger {
            address,
            process: std::process::id(),
            session,
            changed: Condvar::new(),
            has_finding: AtomicU32::new(0),
        });
        let server = debugger.clone();
        std::thread::Builder::new().name("cranepipe-dap".into()).spawn(move || server.accept(&listener))?;
        // SAFETY: the function takes no arguments, and the library is never unloaded.
        unsafe { libc::atexit(say_goodbye) };
        let waiting = if config().dap_wait { "; shaders wait for a client" } else { "" };
        to_stderr(&format!("cranepipe: debugger listening on {address}{waiting}\n"));
        Ok(debugger)
    }

    fn accept(&self, listener: &TcpListener) {
        loop {
            match listener.accept() {
                Ok((stream, _)) => self.connection(stream),
                // Most likely the process is out of file descriptors for now.
                Err(_) => std::thread::sleep(Duration::from_millis(100)),
            }
        }
    }

    fn connection(&self, stream: TcpStream) {
        let mut input = BufReader::new(&stream);
        let _ = stream.set_read_timeout(Some(GREETING_TIMEOUT));
        // A connection that says nothing was only looking for the port.
        if !input.fill_buf().is_ok_and(|bytes| !bytes.is_empty()) {
            return;
        }
        let _ = stream.set_nodelay(true);
        let _ = stream.set_write_timeout(Some(WRITE_TIMEOUT));
        self.session.lock().client.stream = stream.try_clone().ok();
        let _ = catch_unwind(AssertUnwindSafe(|| {
            while wire::read_message(&mut input).is_ok_and(|request| self.session.lock().serve(&request)) {
                let _ = stream.set_read_timeout(None);
                self.changed.notify_all();
            }
        }));
        let mut session = self.session.lock();
        (session.client, session.awaits_client) = (Client::default(), false);
        session.place_all_breakpoints();
        session.arm_all();
        self.changed.notify_all();
    }

    pub fn register(&self, program: &Arc<Program>) {
        self.session.lock().add(program);
    }

    /// Waits until the client is ready and no other device's shader is stopped, then holds the subgroup if there is a
    /// cause. Says whether it waited for either.
    fn hold(&self, subgroup: Subgroup, cause: impl FnOnce(&mut Session, &Subgroup) -> Option<Cause>) -> bool {
        let is_busy = |session: &mut Session| session.awaits_client || session.client.stop.is_some();
        let mut session = self.session.lock();
        let was_busy = is_busy(&mut session);
        self.changed.wait_while(&mut session, is_busy);
        let Some(cause) = cause(&mut session, &subgroup) else { return was_busy };
        session.stop(subgroup, cause);
        self.changed.wait_while(&mut session, |session| session.client.stop.is_some());
        true
    }

    /// A subgroup has come to an armed step. Says whether it waited.
    pub fn step(&self, subgroup: Subgroup) -> bool {
        self.hold(subgroup, Session::cause)
    }

    /// A checker has something new to report. The shader calls [`Debugger::stop_for_finding`] next.
    pub fn note_finding(&self, invocation: Invocation, text: &str) {
        let mut session = self.session.lock();
        if session.client.breaks_on_findings {
            session.finding = Some((invocation, text.to_owned()));
            self.has_finding.store(1, Ordering::Relaxed);
        }
    }

    /// Says whether the subgroup waited.
    pub fn stop_for_finding(&self, subgroup: Subgroup) -> bool {
        self.hold(subgroup, |session, subgroup| {
            self.has_finding.store(0, Ordering::Relaxed);
            let (invocation, text) = session.finding.take().filter(|_| session.client.breaks_on_findings)?;
            let guilty = set_bits(subgroup.active).find(|&lane| subgroup.invocations.lane(lane) == invocation);
            let lane = guilty.unwrap_or(subgroup.active.trailing_zeros() as usize);
            Some(Cause { reason: "exception", lane, breakpoint: None, text: Some(text) })
        })
    }
}
