//! A store and a source of schemas that are written in Java. `floodmark.Callbacks` is the other end.

use std::cell::Cell;

use floodmark_host::stores::{Pair, Store, StoreError, Write};
use floodmark_host::{Error, SchemaSource};
use jni::objects::{JByteArray, JObject};
use jni::{JNIEnv, sys};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::wire::Bytes;

type Pointers = Option<(*mut sys::JNIEnv, sys::jobject)>;

thread_local! {
    static CALLER: Cell<Pointers> = const { Cell::new(None) };
}

/// Marks the `Instance` whose call this thread is in. A global reference would keep it from the garbage collector.
pub struct Caller {
    /// A store may use another instance.
    outer: Pointers,
}

impl Caller {
    pub fn enter(java: &JNIEnv<'_>, instance: &JObject<'_>) -> Self {
        Self { outer: CALLER.replace(Some((java.get_raw(), instance.as_raw()))) }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        CALLER.set(self.outer);
    }
}

#[derive(Serialize)]
enum Question<'a> {
    Get(Vec<Bytes<'a>>),
    Scan(Bytes<'a>, Bytes<'a>, u32),
    Write(Vec<(Bytes<'a>, Option<Bytes<'a>>)>),
    Schema(&'a str, Option<&'a str>),
}

/// If Java throws, the exception is cleared here. `Instance` has kept it, and throws it in place of this error.
fn ask<T: DeserializeOwned>(question: &Question<'_>) -> Result<T, StoreError> {
    let ask = || -> Result<T, Box<dyn std::error::Error>> {
        let (java, instance) = CALLER.get().ok_or("no call is under way")?;
        // SAFETY: a `Caller` lives only inside the native call that these pointers are valid for.
        let (mut java, instance) = unsafe { (JNIEnv::from_raw(java)?, JObject::from_raw(instance)) };
        let question = postcard::to_stdvec(question)?;
        let answer = java.with_local_frame(4, |java| {
            let question = java.byte_array_from_slice(&question)?;
            let answer = java.call_method(&instance, "callBack", "([B)[B", &[(&question).into()])?.l()?;
            java.convert_byte_array(JByteArray::from(answer))
        });
        java.exception_clear()?;
        Ok(postcard::from_bytes(&answer?)?)
    };
    ask().map_err(|cause| StoreError(format!("the call into Java failed: {cause}")))
}

pub struct JavaStore {
    pub default_history: u64,
}

impl Store for JavaStore {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        ask(&Question::Get(keys.iter().map(|key| Bytes(key)).collect()))
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        ask(&Question::Scan(Bytes(prefix), Bytes(start), limit))
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        ask(&Question::Write(batch.iter().map(|(key, value)| (Bytes(key), value.as_deref().map(Bytes))).collect()))
    }

    fn default_history(&self) -> u64 {
        self.default_history
    }
}

/// Notes a failure, after which some records may have been judged.
#[derive(Default)]
pub struct JavaSchemas {
    pub has_failed: bool,
}

impl SchemaSource for JavaSchemas {
    type Error = Error;

    fn fetch(&mut self, id: &str) -> Result<Vec<String>, Error> {
        self.fetch_for(id, None)
    }

    fn fetch_for(&mut self, id: &str, subject: Option<&str>) -> Result<Vec<String>, Error> {
        Ok(ask(&Question::Schema(id, subject)).inspect_err(|_| self.has_failed = true)?)
    }

    fn refused(&mut self, id: &str, cause: &str) -> Result<(), Error> {
        self.has_failed = true;
        Err(Error::Invalid(format!("schema {id} is refused: {cause}")))
    }
}
