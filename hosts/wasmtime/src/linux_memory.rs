//! How the component gets its memory on Linux.

use std::sync::Arc;
use std::{io, ptr};

use wasmtime::{Config, LinearMemory, MemoryCreator, MemoryType};

/// To run without bounds checks, an instance reserves over 4 GiB of address space.
const AMPLE_ADDRESS_SPACE_BYTES: u64 = 6 << 30;

pub fn configure(config: &mut Config) {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live value.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    if limit.rlim_cur < AMPLE_ADDRESS_SPACE_BYTES {
        // Under `ulimit -v`, slower code that checks each access is better than none.
        config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(128 << 20);
    } else {
        config.memory_init_cow(false).with_host_memory(Arc::new(HugePages));
    }
}

/// Asks for transparent huge pages. With small ones, filling a window costs 13,000 page faults.
struct HugePages;

/// A reservation with a guard at each end. Only the first `size` bytes between them can be touched.
struct Memory {
    base: usize,
    size: usize,
    capacity: usize,
    guard: usize,
}

// SAFETY: the memory is zeroed and page-aligned, never moves, and all past its size faults, up to the end of the guard.
unsafe impl MemoryCreator for HugePages {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _maximum: Option<usize>,
        reserved: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let capacity = reserved.ok_or("the engine reserves no address space")?.max(minimum);
        let (length, flags) = (capacity + 2 * guard, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
        // SAFETY: the kernel picks an unused address.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, libc::PROT_NONE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(format!(
                "cannot reserve {} MiB of address space: {}",
                length >> 20,
                io::Error::last_os_error()
            ));
        }
        // SAFETY: it is only advice, on the new mapping. A kernel without huge pages refuses it, and all still works.
        unsafe { libc::madvise(start, length, libc::MADV_HUGEPAGE) };
        let mut memory = Memory { base: start.expose_provenance() + guard, size: 0, capacity, guard };
        memory.grow_to(minimum).map_err(|cause| cause.to_string())?;
        Ok(Box::new(memory))
    }
}

// SAFETY: as above.
unsafe impl LinearMemory for Memory {
    fn byte_size(&self) -> usize {
        self.size
    }

    fn byte_capacity(&self) -> usize {
        self.capacity
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        wasmtime::ensure!(size <= self.capacity, "the memory cannot grow past {} bytes", self.capacity);
        // SAFETY: the range lies inside the reservation.
        if unsafe { libc::mprotect(self.as_ptr().cast(), size, libc::PROT_READ | libc::PROT_WRITE) } != 0 {
            return Err(io::Error::last_os_error().into());
        }
        self.size = size;
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.base)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and its instance is gone.
        unsafe { libc::munmap(self.as_ptr().sub(self.guard).cast(), self.capacity + 2 * self.guard) };
    }
}
