import type * as wit from "../generated/interfaces/floodmark-cdc-dedup.js";
import { checkDecoded, checkRecords } from "./check-records.js";
import * as check from "./check.js";
import { InvalidError } from "./errors.js";
import type { Instance } from "./instance.js";
import type { FilterOptions, Schemas } from "./options.js";
import { Packer } from "./packer.js";
import type { AnyRecord, DecodedChange, Origin } from "./records.js";
import type { Counters, Notice, PartitionReach, PartitionStatus, Stats } from "./reports.js";
import { answerAll, checkSchemas, supplyWanted } from "./schemas.js";
import { Session } from "./session.js";
import { filterMemoryLimitBytes, filterSettings } from "./settings.js";
import type { State } from "./store.js";
import { REASONS, type Reason, type Verdict, Verdicts } from "./verdicts.js";

/** The verdicts on a piece of a dump. */
export interface Sifted {
  /** The records that pass, as they came. */
  passed: Buffer;
  /** One for each record that ended in the piece. */
  reasons: Reason[];
}

/** @internal A stream's sole right to judge, commit and roll back. */
export interface Loan {
  use<T>(task: () => T): T;
  end(outcome: "keep" | "roll back"): void;
}

/** A dump enters the component in pieces, so that its size does not count against the memory limit. */
const PIECE_BYTES = 4 << 20;
const NO_BYTES = new Uint8Array();

const subjectOf = (stream: string): string => `the stream ${JSON.stringify(stream)}`;

/** Takes the repeats out of one stream. Judge records, write those that pass, and only then commit. */
export class Filter {
  readonly #session: Session<wit.Filter>;
  readonly #stream: string;
  readonly #schemas?: Schemas;
  readonly #packer = new Packer();
  #hasUncommitted = false;
  #isLent = false;

  /** Loads the stream's state, or starts afresh. */
  constructor(state: State, options: FilterOptions = {}) {
    const [settings, named] = filterSettings(options);
    const memoryLimitBytes = options.memoryLimitBytes ?? filterMemoryLimitBytes(settings);
    const defaultHistory = (state as { defaultHistory?: unknown } | undefined)?.defaultHistory;
    if (options.history === undefined && defaultHistory !== undefined) {
      named.push(["history", String(check.integer(defaultHistory, "the store's defaultHistory", check.U64))]);
    }
    this.#stream = settings.stream;
    this.#schemas = checkSchemas(options.schemas);
    this.#session = new Session(state, subjectOf(settings.stream), memoryLimitBytes, ({ dedup, schemas }) => {
      if (this.#schemas) schemas.enable();
      return dedup.Filter.openWith(settings, named);
    });
  }

  /** Forgets a topic, even if its state is damaged, and says whether it was known. No filter may have the stream open. */
  static reset(state: State, topic: string, stream = "default"): boolean {
    check.text(topic, "the topic");
    return Session.once(state, subjectOf(check.text(stream, "the stream")), ({ dedup }) => dedup.reset(stream, topic));
  }

  /** Gives a verdict for each record. Each partition's records must come in order. */
  judge(records: readonly AnyRecord[], origin?: Origin): Verdicts {
    const count = this.#session.run(() => {
      this.#packer.begin(Array.isArray(records) ? records.length : 0);
      return checkRecords(records, origin, (record) => this.#packer.add(record)).length;
    });
    const reasons = new Uint8Array(count);
    const originals: wit.Original[] = [];
    this.#judge((instance, filter) => {
      answerAll(instance, this.#schemas, count, (first, end) => {
        const [data, index] = this.#packer.piece(first, end);
        const verdicts = instance.call(() => filter.judgePacked(data, index));
        reasons.set(verdicts.reasons, first);
        for (const original of verdicts.originals) originals.push(original);
        return verdicts.reasons.length;
      });
    });
    return new Verdicts(reasons, originals);
  }

  /** Judges the records, and returns those that pass: the very objects, in their order. */
  passing<T extends AnyRecord>(records: readonly T[], origin?: Origin): T[] {
    const verdicts = this.judge(records, origin);
    return records.filter((_, place) => verdicts.passes(place));
  }

  /** Judges a piece of a dump, which may end anywhere: the start of a record waits for its rest, or for `isLast`. */
  sift(piece: check.Bytes, isLast = false): Sifted {
    const bytes = check.bytes(piece, "the piece");
    check.flag(isLast, "isLast");
    const parts: wit.SiftedBytes[] = [];
    this.#judge((instance, filter) => {
      let end = 0;
      do {
        const part = bytes.subarray(end, (end += PIECE_BYTES));
        const endsDump = isLast && end >= bytes.length;
        parts.push(instance.call(() => filter.judgeDump(part, endsDump)));
        while (supplyWanted(instance, this.#schemas))
          parts.push(instance.call(() => filter.judgeDump(NO_BYTES, endsDump)));
      } while (end < bytes.length);
    });
    return {
      passed: Buffer.concat(parts.map((part) => part.passed)),
      reasons: Array.from(Buffer.concat(parts.map((part) => part.reasons)), (number) => REASONS[number]),
    };
  }

  /** Gives a verdict for each change, of any origin. */
  judgeDecoded(changes: readonly DecodedChange[]): Verdict[] {
    const checked = check.list(changes, "changes", checkDecoded);
    return this.#judge((instance, filter) => instance.call(() => filter.judgeDecoded(checked)));
  }

  /** Stores all that has been judged, and `bookmark` with it. Call it once the output is written. */
  commit(bookmark?: check.Bytes | null): void {
    const bytes = bookmark == null ? undefined : check.bytes(bookmark, "the bookmark");
    this.#checkNotLent();
    this.#session.call((filter) => filter.commit(bytes));
    this.#hasUncommitted = false;
  }

  /** Forgets all that has been judged since the last commit. Call it if the output was not written. */
  rollback(): void {
    this.#checkNotLent();
    this.#session.call((filter) => filter.rollback());
    this.#hasUncommitted = false;
  }

  /** Says how many partitions a topic has. A count of 1 that is false can lose rows without a key. */
  setPartitionCount(topic: string, count: number): void {
    const [name, partitions] = [check.text(topic, "the topic"), check.integer(count, "the count", [1n, check.U32[1]])];
    this.#session.call((filter) => filter.setPartitionCount(name, Number(partitions)));
  }

  /** Returns what an operator should hear of, since the last call. */
  takeNotices(): Notice[] {
    return this.#session.call((filter) => filter.takeNotices());
  }

  stats(): Stats {
    const { counters, ...rest } = this.#session.call((filter) => filter.stats());
    return { ...rest, ...fromCounters(counters) };
  }

  /** Returns where each partition stood at the last commit. */
  status(): PartitionStatus[] {
    return this.#session
      .call((_, { dedup }) => dedup.status(this.#stream))
      .map(({ counters, strategy, ...rest }) => ({
        ...rest,
        ...fromCounters(counters),
        strategy: strategy.tag === "full-in-range" ? strategy.val : strategy.tag,
      }));
  }

  /** Returns how far back each partition's proof reached at the last commit. */
  reach(): PartitionReach[] {
    const partitions = this.#session.call((_, { dedup }) => dedup.reach(this.#stream));
    return partitions.map((partition) => ({ ...partition, changes: Number(partition.changes) }));
  }

  /** Returns the last bookmark that was committed. */
  bookmark(): Buffer | undefined {
    const bytes = this.#session.call((_, { dedup }) => dedup.bookmark(this.#stream));
    return bytes && Buffer.from(bytes);
  }

  /** Loses what was not committed, and closes the state if it was given as a path. */
  close(): void {
    this.#session.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /** @internal While a stream holds records in a buffer, anyone else's commit would store them unwritten. */
  lend(): Loan {
    this.#checkNotLent();
    if (this.#hasUncommitted) {
      throw new InvalidError(
        "the filter has verdicts that are not committed; commit them if they were written, or roll back",
      );
    }
    this.#isLent = true;
    return {
      use: (task) => {
        this.#isLent = false;
        try {
          return task();
        } finally {
          this.#isLent = true;
        }
      },
      end: (outcome) => {
        this.#isLent = false;
        if (outcome === "roll back" && this.#session.isUsable) this.rollback();
      },
    };
  }

  #judge<T>(task: (instance: Instance, filter: wit.Filter) => T): T {
    this.#checkNotLent();
    const answer = this.#session.judge(task);
    this.#hasUncommitted = true;
    return answer;
  }

  #checkNotLent(): void {
    if (this.#isLent && this.#session.isUsable) {
      throw new InvalidError(
        "a stream is using the filter, and may hold records that are not written; wait until it ends",
      );
    }
  }
}

function fromCounters({ byReason, replays, rewinds }: wit.Counters): Counters {
  return {
    byReason: Object.fromEntries(byReason.map(([reason, count]) => [reason, Number(count)])),
    replays: Number(replays),
    rewinds: Number(rewinds),
  };
}
