//! Finds a NaN or an infinity in a value. `serde_json` writes those as `null`, which reads back as something else.

use serde_core::ser::{self, Error as _, Serialize, Serializer};
use serde_json::Error;

type Checked = Result<(), Error>;

#[derive(Clone, Copy)]
pub struct Finite;

/// Each row is a method of `Serializer`, with the types of the parameters that do not matter.
macro_rules! methods {
    ($output:ty = $value:expr; $($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> Result<$output, Error> {
            Ok($value)
        }
    )*};
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $type,)* inner: &T) -> Checked {
            inner.serialize(self)
        }
    )*};
}

impl Serializer for Finite {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, number: f64) -> Checked {
        if number.is_finite() { Ok(()) } else { Err(Error::custom("it holds a NaN or an infinity")) }
    }

    fn serialize_f32(self, number: f32) -> Checked {
        self.serialize_f64(number.into())
    }

    methods! { () = ();
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_none() serialize_unit() serialize_unit_struct(&str) serialize_unit_variant(&str, u32, &str)
    }

    methods! { Self = Finite;
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_tuple(usize)
        serialize_struct(&str, usize) serialize_tuple_struct(&str, usize)
        serialize_struct_variant(&str, u32, &str, usize) serialize_tuple_variant(&str, u32, &str, usize)
    }

    methods! { serialize_some() serialize_newtype_struct(&str) serialize_newtype_variant(&str, u32, &str) }
}

macro_rules! compounds {
    ($($trait:ident: $($method:ident($($type:ty)?))*;)*) => {$(
        impl ser::$trait for Finite {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $type,)? part: &T) -> Checked {
                part.serialize(Self)
            })*

            fn end(self) -> Checked {
                Ok(())
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(&str);
    SerializeStructVariant: serialize_field(&str);
}
