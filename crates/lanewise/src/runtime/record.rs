//! The macro that gives an operation its typed `record`.

/// Defines a method that takes commands, then buffers, then a count or, with `in segments`, those.
///
/// The plan finds each buffer by its name, which `as` replaces. An output that the method does not
/// take replaces its input. With `or`, a second method takes the buffers in a struct.
macro_rules! record {
    (
        $(#[$doc:meta])*
        $method:ident($($buffer:ident: $access:ident<$item:ty> $(as $name:literal)?),* $(; $params:ident: $of:ty)?)
        $(or $($named:ident)+)?
    ) => {
        record! { @ [$(#[$doc])*] $method [$($buffer: $access<$item> $(as $name)?),*] [$($params: $of)?]
            count: impl Into<$crate::Count<'a>>, run_with_params [$($($named)+)?] }
    };
    (
        $(#[$doc:meta])*
        $method:ident($($buffer:ident: $access:ident<$item:ty> $(as $name:literal)?),*) in segments
        $(or $($named:ident)+)?
    ) => {
        record! { @ [$(#[$doc])*] $method [$($buffer: $access<$item> $(as $name)?),*] []
            segments: $crate::Segments<'a>, run_on_segments [$($($named)+)?] }
    };
    (
        @ [$(#[$doc:meta])*] $method:ident [$($buffer:ident: $access:ident<$item:ty> $(as $name:literal)?),*]
        [$($params:ident: $of:ty)?] $count:ident: $counts:ty, $run:ident []
    ) => {
        $(#[$doc])*
        #[allow(clippy::too_many_arguments)]
        pub fn $method<'a>(
            &self,
            commands: impl Into<$crate::Commands<'a>>,
            $($buffer: impl Into<$crate::$access<'a, $item>>,)*
            $($params: $of,)?
            $count: $counts,
        ) -> $crate::Result<()> {
            let buffers = vec![$(([$($name,)? stringify!($buffer)][0], $buffer.into().0)),*];
            self.$run(commands.into(), buffers, $count, &[$(bytemuck::bytes_of(&$params))?])
        }
    };
    (
        @ $doc:tt $method:ident [$($buffer:ident: $access:ident<$item:ty> $(as $name:literal)?),*]
        [$($params:ident: $of:ty)?] $count:ident: $counts:ty, $run:ident [$named_method:ident $named:ident]
    ) => {
        record! { @ $doc $method [$($buffer: $access<$item> $(as $name)?),*] [$($params: $of)?]
            $count: $counts, $run [] }

        #[doc = concat!("As `", stringify!($method), "`, with the buffers by name.")]
        pub fn $named_method<'a>(
            &self,
            commands: impl Into<$crate::Commands<'a>>,
            buffers: $crate::buffers::$named<$(impl Into<$crate::$access<'a, $item>>),*>,
            $($params: $of,)?
            $count: $counts,
        ) -> $crate::Result<()> {
            self.$method(commands, $(buffers.$buffer,)* $($params,)? $count)
        }
    };
}

pub(crate) use record;
