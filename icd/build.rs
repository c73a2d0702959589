//! The loader unloads drivers, but thread-local destructors in this one must stay mapped.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
