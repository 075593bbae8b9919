"""One running copy of the component, and the calls into it and out of it."""

import functools
import itertools
import struct
from contextvars import ContextVar
from typing import Any, NamedTuple

import wasmtime

from . import _abi as abi
from ._module import ALLOCATIONS_PER_PAGE, compiled
from ._signals import HeldSignals
from .errors import ConflictError, InvalidError, StateError, StoreError, TrapError
from .stores import Store

ERROR = abi.Variant(*[abi.STRING] * 4)
ERROR_CLASSES = InvalidError, StoreError, StateError, ConflictError

PAIRS = abi.List(abi.Tuple(abi.BYTES, abi.BYTES))
STORE_FUNCTIONS: dict[str, tuple[abi.Tuple, abi.Type | None]] = {
    "get": (abi.Tuple(abi.List(abi.BYTES)), abi.List(abi.option(abi.BYTES))),
    "scan": (abi.Tuple(abi.BYTES, abi.BYTES, abi.U32), PAIRS),
    "write": (abi.Tuple(abi.List(abi.Tuple(abi.BYTES, abi.option(abi.BYTES)))), None),
}


class Function(NamedTuple):
    export: str
    parameters: abi.Tuple
    answer: abi.Type | None
    can_fail: bool


class Interface(NamedTuple):
    """Declares the functions of one interface of the WIT."""

    name: str

    def fallible(self, name: str, *parameters: abi.Type, gives: abi.Type | None = None) -> Function:
        return self.plain(name, *parameters, gives=abi.Variant(gives, ERROR))._replace(can_fail=True)

    def plain(self, name: str, *parameters: abi.Type, gives: abi.Type | None = None) -> Function:
        return Function(f"floodmark:cdc/{self.name}@0.1.0#{name}", abi.Tuple(*parameters), gives, False)


_calling: ContextVar["Sandbox"] = ContextVar("floodmark's running call")


class Sandbox:
    """It takes one call at a time."""

    def __init__(self, store: Store, memory_limit_bytes: int) -> None:
        engine, rules, allocator = compiled()
        self.store, self.memory_limit_bytes, self.signals = store, memory_limit_bytes, HeldSignals()
        self.store_failure: BaseException | None = None
        self.trap: str | None = None
        self.wasm = wasmtime.Store(engine)
        self.wasm.set_limits(memory_size=memory_limit_bytes)
        try:
            self.exports: Any = _linker().instantiate(self.wasm, rules).exports(self.wasm)
        except wasmtime.WasmtimeError as cause:
            raise TrapError(f"the component cannot start: {cause}") from None
        self.allocator: Any = wasmtime.Instance(self.wasm, allocator, [self.exports["cabi_realloc"]]).exports(self.wasm)

    def close(self) -> None:
        self.wasm.close()

    def call(self, function: Function, *arguments: object) -> Any:
        if self.trap:
            raise TrapError(self.trap)
        slots, blocks = _lower(function, arguments)
        with self.signals:
            calling = _calling.set(self)
            try:
                answer = self.run(function, slots, blocks)
            except (wasmtime.Trap, wasmtime.WasmtimeError) as cause:
                limit_mib = self.memory_limit_bytes >> 20
                self.trap = f"the component failed, or needed more than its {limit_mib} MiB of memory: {cause}"
                raise TrapError(self.trap) from None
            finally:
                _calling.reset(calling)
                failure, self.store_failure = self.store_failure, None
        if failure:
            raise failure
        if not function.can_fail:
            return answer
        has_failed, payload = answer
        if has_failed:
            raise ERROR_CLASSES[payload[0]](payload[1])
        return payload

    def run(self, function: Function, slots: bytearray, blocks: list[abi.Block]) -> Any:
        self.place(blocks)
        address = self.exports[function.export](self.wasm, *struct.unpack(f"<{len(slots) // abi.SLOT_BYTES}q", slots))
        if not function.answer or function.answer.slots == 1:
            return address
        answer = function.answer.load(self.view(self.exports["memory"]), address & 0xFFFF_FFFF)
        holds_nothing = function.can_fail and answer == (0, None)
        if not holds_nothing and (free := self.exports.get(f"cabi_post_{function.export}")):
            free(self.wasm, address)
        return answer

    def view(self, memory: wasmtime.Memory) -> memoryview:
        """It is good only until the component next runs."""
        return memoryview(memory.get_buffer_ptr(self.wasm)).cast("B")

    def place(self, blocks: list[abi.Block]) -> None:
        """Copies the blocks into the component, which then owns them."""
        addresses: list[int] = []
        for first in range(0, len(blocks), ALLOCATIONS_PER_PAGE):
            some, page = blocks[first : first + ALLOCATIONS_PER_PAGE], self.view(self.allocator["page"])
            form = struct.Struct(f"<{2 * len(some)}I")
            form.pack_into(page, 0, *itertools.chain.from_iterable((it.align, len(it.data)) for it in some))
            self.allocator["allocate"](self.wasm, form.size)
            addresses += form.unpack_from(page)[::2]
        for block, address in zip(blocks, addresses, strict=True):
            abi.WORD.pack_into(block.referrer, block.at, address)
        memory = self.view(self.exports["memory"])
        for block, address in zip(blocks, addresses, strict=True):
            memory[address : address + len(block.data)] = block.data

    def serve(self, name: str, *words: int) -> None:
        """Answers a call to the store. A failure goes in as an error, so that the component rolls back."""
        parameters, gives = STORE_FUNCTIONS[name]
        outcome = abi.Variant(gives, abi.STRING)
        *flat, address = (word & 0xFFFF_FFFF for word in words)
        arguments = _lift_words(parameters, flat, self.view(self.exports["memory"]))
        reply, blocks = bytearray(outcome.size), list[abi.Block]()
        try:
            with self.signals.released():
                answer = getattr(self.store, name)(*arguments)
                answer = list(answer) if gives and answer is not None else answer
            try:
                outcome.put((0, answer), reply, 0, False, blocks)
                _check_count(name, arguments, answer)
            except (TypeError, ValueError) as cause:
                raise StoreError(f"{type(self.store).__name__}.{name} gave a wrong answer: {cause}") from None
        except BaseException as failure:
            self.store_failure, blocks = self.store_failure or failure, []
            outcome.put((1, "it raised an exception"), reply, 0, False, blocks)
        self.place(blocks)
        self.view(self.exports["memory"])[address : address + len(reply)] = reply


def _lower(function: Function, arguments: tuple[object, ...]) -> tuple[bytearray, list[abi.Block]]:
    parameters, blocks = function.parameters, list[abi.Block]()
    is_flat = parameters.slots <= abi.MAX_SLOTS
    slots = bytearray(abi.SLOT_BYTES * (parameters.slots if is_flat else 1))
    into = slots if is_flat else bytearray(parameters.size)
    if not is_flat:
        blocks.append(abi.Block(into, parameters.align, slots, 0))
    try:
        parameters.put(arguments, into, 0, is_flat, blocks)
    except (TypeError, ValueError) as cause:
        raise InvalidError(f"an argument of {function.export.rpartition(']')[2].rpartition('#')[2]}: {cause}") from None
    return slots, blocks


def _lift_words(parameters: abi.Tuple, words: list[int], memory: memoryview) -> list[Any]:
    """The store's parameters are lists and 32-bit numbers."""
    rest = iter(words)
    return [
        it.load_span(memory, next(rest), next(rest)) if isinstance(it, abi.Span) else next(rest)
        for it, _ in parameters.flat
    ]


def _check_count(name: str, arguments: list[Any], answer: Any) -> None:
    if name == "get" and len(answer) != len(arguments[0]):
        raise ValueError(f"{len(answer)} values for {len(arguments[0])} keys")
    if name == "scan" and len(answer) > arguments[2]:
        raise ValueError(f"{len(answer)} pairs for a limit of {arguments[2]}")


@functools.cache
def _linker() -> wasmtime.Linker:
    engine, rules, _ = compiled()
    linker = wasmtime.Linker(engine)
    for needed in rules.imports:
        name, signature = needed.name or "", needed.type
        assert isinstance(signature, wasmtime.FuncType)
        linker.define_func(needed.module, name, signature, functools.partial(_answer_import, name))
    return linker


def _answer_import(name: str, *words: int) -> int | None:
    if name in STORE_FUNCTIONS:
        _calling.get().serve(name, *words)
    # A resource's handle is its address. It lives as long as its sandbox.
    return words[0] if name.startswith("[resource-new]") else None
