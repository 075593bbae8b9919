//! Linear memory on transparent huge pages. With small ones, filling a window costs 13,000 page faults.

use std::{io, ptr};

use wasmtime::{LinearMemory, MemoryCreator, MemoryType};

pub struct HugePages;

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
