//! Window-system libraries are opened on first use, so that the driver loads where none is installed.

/// Declares a table of a C library's symbols, with a `get` that loads it once.
macro_rules! dynamic_library {
    ($(#[$doc:meta])* $table:ident = $file:literal { $($symbol:ident: $type:ty,)* }) => {
        $(#[$doc])*
        pub(super) struct $table {
            $(pub $symbol: $type,)*
            _library: libloading::Library,
        }

        impl $table {
            pub(super) fn get() -> $crate::wsi::Result<&'static Self> {
                static TABLE: std::sync::OnceLock<Option<$table>> = std::sync::OnceLock::new();
                // SAFETY: the declared types are those of the library's stable ABI, and the table keeps it loaded.
                let table = TABLE.get_or_init(|| unsafe {
                    let library = libloading::Library::new($file).ok()?;
                    Some(Self {
                        $($symbol: *library.get(concat!(stringify!($symbol), "\0").as_bytes()).ok()?,)*
                        _library: library,
                    })
                });
                table.as_ref().ok_or($crate::wsi::Error::surface_lost(concat!($file, " is not installed")))
            }
        }
    };
}

pub(super) use dynamic_library;
