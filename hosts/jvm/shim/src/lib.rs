//! The native methods of `floodmark.Instance`. A call and its answer are postcard, and records lie in arrays beside it.
//!
//! `Instance` lets one call at a time reach a session, and none after `free`.

mod callback;
mod session;
mod wire;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;

use floodmark_host::{Batch, Error};
use jni::JNIEnv;
use jni::objects::{JByteArray, JClass, JIntArray, JObject};
use jni::sys::{jint, jlong};

use crate::session::Session;

/// A buffer that one huge batch has grown is not kept at that size.
const KEPT_BUFFER_BYTES: usize = 16 << 20;

#[derive(Default)]
struct Handle {
    session: Session,
    buffer: Vec<u8>,
}

/// Returns the handle of a session that is not yet open.
#[unsafe(no_mangle)]
extern "system" fn Java_floodmark_Instance_allocate(_: JNIEnv<'_>, _: JClass<'_>) -> jlong {
    Box::into_raw(Box::<Handle>::default()).expose_provenance() as jlong
}

/// # Safety
///
/// `handle` must come from `allocate`, and be in no other use, now or later.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_floodmark_Instance_free(_: JNIEnv<'_>, _: JClass<'_>, handle: jlong) {
    // SAFETY: the caller gives the handle up.
    let handle = unsafe { Box::from_raw(pointer(handle)) };
    // Every commit is durable already, so a failure to close loses nothing.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
}

/// Answers one call. It returns null only with a Java exception pending.
///
/// # Safety
///
/// `handle` must come from `allocate`, and be in no other use during the call.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_floodmark_Instance_answer<'java>(
    java: JNIEnv<'java>,
    instance: JObject<'java>,
    handle: jlong,
    call: JByteArray<'java>,
    data: JByteArray<'java>,
    data_start: jint,
    data_length: jint,
    index: JIntArray<'java>,
    index_length: jint,
) -> JByteArray<'java> {
    // SAFETY: the caller lends the handle.
    let Handle { session, buffer } = unsafe { &mut *pointer(handle) };
    let answer = || {
        let mut words = vec![0; index_length as usize];
        java.get_int_array_region(&index, 0, &mut words).map_err(wire::broken)?;
        buffer.resize(data_length as usize, 0);
        buffer.shrink_to(KEPT_BUFFER_BYTES);
        // SAFETY: `i8` and `u8` have one layout, and no invalid values.
        let signed = unsafe { slice::from_raw_parts_mut(buffer.as_mut_ptr().cast(), buffer.len()) };
        java.get_byte_array_region(&data, data_start, signed).map_err(wire::broken)?;
        let mut batch = Batch::from_parts(std::mem::take(buffer), words.into_iter().map(i32::cast_unsigned).collect());

        let call = java.convert_byte_array(&call).map_err(wire::broken)?;
        let _caller = callback::Caller::enter(&java, &instance);
        let answer = session.answer(postcard::from_bytes(&call).map_err(wire::broken)?, &batch);
        batch.swap_data(buffer);
        answer
    };
    let answer = catch_unwind(AssertUnwindSafe(answer)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Error::Runtime(format!("its host panicked: {}", message.unwrap_or("no message"))))
    });
    if java.exception_check().unwrap_or(true) {
        return JByteArray::default();
    }
    java.byte_array_from_slice(&answer.unwrap_or_else(wire::failure)).unwrap_or_default()
}

fn pointer(handle: jlong) -> *mut Handle {
    std::ptr::with_exposed_provenance_mut(handle as usize)
}
