//! The parts that every wrapper repeats.

/// Ties a wrapper to wgpu's public handle and to the one that a back end is given.
///
/// A public handle that is not wrapped stands for itself. wgpu cannot turn the other kind back into a
/// public one, so that is a panic, as a handle of another instance is without the layer.
macro_rules! wraps {
    ($wrapper:ident: $public:ty, $dispatch:ty) => {
        debug_as_real!($wrapper);

        impl super::Real for $public {
            type Object = Self;

            fn real(&self) -> &Self {
                self.as_custom::<$wrapper>()
                    .map_or(self, |wrapper| &wrapper.real)
            }
        }

        impl super::Wrapped for $dispatch {
            type Wrapper = $wrapper;

            fn wrapper(&self) -> &$wrapper {
                self.as_custom().expect(concat!(
                    "a ",
                    stringify!($wrapper),
                    " that wgsure's layer has not wrapped was given to an object that it has; wrap \
                     the instance or the device before you create anything from it"
                ))
            }
        }

        impl super::Real for $dispatch {
            type Object = $public;

            fn real(&self) -> &$public {
                &super::Wrapped::wrapper(self).real
            }
        }
    };
}

/// Declares a wrapper that holds nothing but the real object.
macro_rules! plain_wrapper {
    ($name:ident, $dispatch:ident) => {
        pub struct $name {
            pub real: wgpu::$name,
        }

        wraps!($name: wgpu::$name, $dispatch);

        impl $name {
            pub fn wrap(real: wgpu::$name) -> $dispatch {
                $dispatch::custom(Self { real })
            }
        }
    };
}

macro_rules! debug_as_real {
    ($wrapper:ident) => {
        impl std::fmt::Debug for $wrapper {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.real.fmt(f)
            }
        }
    };
}

/// Writes methods that call those of the real object. An argument that is marked `as real` is
/// unwrapped first.
macro_rules! forward {
    ($(fn $name:ident(&self $(, $argument:ident: $type:ty $(as $unwrap:ident)?)*) $(-> $result:ty)?;)*) => {$(
        fn $name(&self $(, $argument: $type)*) $(-> $result)? {
            self.real.$name($($argument $(.$unwrap())?),*)
        }
    )*};
    ($(fn $name:ident(&mut self $(, $argument:ident: $type:ty $(as $unwrap:ident)?)*);)*) => {$(
        fn $name(&mut self $(, $argument: $type)*) {
            self.real.$name($($argument $(.$unwrap())?),*)
        }
    )*};
}
