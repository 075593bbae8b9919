//! The types and functions of `wit/`, as wasmtime generates them.

#![allow(missing_docs)]

wasmtime::component::bindgen!({ path: "../../wit", world: "floodmark", additional_derives: [PartialEq] });
