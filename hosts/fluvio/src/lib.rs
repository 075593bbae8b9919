//! floodmark as a Fluvio SmartModule. `docs/fluvio.md` is its manual.
//!
//! The exports are written out here, with the SDK's types but without its macros. Those never free a call's output,
//! so an instance runs out of memory once about a gigabyte has passed through it.

mod judge;
mod log;

use std::cell::RefCell;
use std::collections::BTreeMap;

use fluvio_smartmodule::dataplane::core::{Decoder, Encoder, Version};
use fluvio_smartmodule::dataplane::smartmodule::{
    SmartModuleInitErrorStatus, SmartModuleInitInput, SmartModuleInitOutput, SmartModuleInitRuntimeError,
    SmartModuleInput, SmartModuleLookbackErrorStatus, SmartModuleOutput, SmartModuleTransformErrorStatus,
};
use fluvio_smartmodule::{Record, SmartModuleRecord};

use crate::judge::Judge;

thread_local! {
    static JUDGE: RefCell<Option<Judge>> = const { RefCell::new(None) };
    /// The engine reads this after the call has returned.
    static OUTPUT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

#[link(wasm_import_module = "env")]
unsafe extern "C" {
    // It only reads, and the engine checks the bounds.
    safe fn copy_records(output: *const u8, len: usize);
}

/// The engine's call with an encoded input, in a buffer that it got from the SDK's `alloc`.
#[derive(Clone, Copy)]
struct Call {
    version: Version,
}

impl Call {
    /// # Safety
    ///
    /// `input` must be `len` bytes from `alloc(len)`, which nothing else frees.
    unsafe fn receive<T: Decoder>(self, input: *mut u8, len: usize) -> Option<T> {
        // SAFETY: as the caller promises.
        let bytes = unsafe { Vec::from_raw_parts(input, len, len) };
        T::decode_from(&mut bytes.as_slice(), self.version).ok()
    }

    fn records(self, input: Option<SmartModuleInput>) -> Option<Vec<SmartModuleRecord>> {
        input?.try_into_smartmodule_records(self.version).ok()
    }

    fn answer(self, output: &impl Encoder) -> Option<()> {
        OUTPUT.with_borrow_mut(|bytes| {
            bytes.clear();
            output.encode(bytes, self.version).ok().map(|()| copy_records(bytes.as_ptr(), bytes.len()))
        })
    }
}

/// Takes the settings. It is the only call that can fail for anything that a user gives.
#[unsafe(no_mangle)]
unsafe extern "C" fn init(input: *mut u8, len: usize, version: Version) -> i32 {
    let call = Call { version };
    // SAFETY: the engine hands over its buffer.
    let input: Option<SmartModuleInitInput> = unsafe { call.receive(input, len) };
    let Some(parameters) = input.as_ref().and_then(parameters) else {
        return SmartModuleInitErrorStatus::DecodingInput as i32;
    };
    match Judge::new(&parameters) {
        Ok(judge) => {
            JUDGE.set(Some(judge));
            0
        }
        Err(cause) => {
            let error = SmartModuleInitRuntimeError { hint: format!("floodmark: {cause}") };
            call.answer(&SmartModuleInitOutput { error });
            SmartModuleInitErrorStatus::InitError as i32
        }
    }
}

/// Takes the partition's last records.
#[unsafe(no_mangle)]
unsafe extern "C" fn look_back(input: *mut u8, len: usize, version: Version) -> i32 {
    let call = Call { version };
    // SAFETY: the engine hands over its buffer.
    let Some(records) = call.records(unsafe { call.receive(input, len) }) else {
        return SmartModuleLookbackErrorStatus::DecodingRecords as i32;
    };
    JUDGE.with_borrow_mut(|judge| judge.iter_mut().for_each(|judge| judge.look_back(&records)));
    0
}

/// Answers with the records of a batch that pass.
#[unsafe(no_mangle)]
unsafe extern "C" fn filter(input: *mut u8, len: usize, version: Version) -> i32 {
    let call = Call { version };
    // SAFETY: the engine hands over its buffer.
    let Some(mut records) = call.records(unsafe { call.receive(input, len) }) else {
        return SmartModuleTransformErrorStatus::DecodingRecords as i32;
    };
    JUDGE.with_borrow_mut(|judge| judge.iter_mut().for_each(|judge| judge.filter(&mut records)));
    let output = SmartModuleOutput::new(records.into_iter().map(Record::from).collect());
    call.answer(&output)
        .map_or(SmartModuleTransformErrorStatus::EncodingOutput as i32, |()| output.successes.len() as i32)
}

/// The SDK can only look a parameter up, and a misspelt one must be noticed. Its oldest encoding is a plain map.
fn parameters(input: &SmartModuleInitInput) -> Option<BTreeMap<String, String>> {
    BTreeMap::decode_from(&mut input.params.as_bytes(0).ok()?, 0).ok()
}
