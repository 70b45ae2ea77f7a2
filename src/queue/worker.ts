import { messageOf } from "../domain/errors.ts";
import type { Board } from "./board.ts";
import { Room } from "./room.ts";
import { isOpen, Shift } from "./shift.ts";
import { pause, unlessAborted } from "./waiting.ts";
import type { House } from "./workshop.ts";

const BEAT_MS = 250;

/** Works for every run on the board until the signal aborts. Gives the number of trials that it finished. */
export async function work(house: House, board: Board, signal: AbortSignal): Promise<number> {
  const room = new Room(house.slots);
  const shifts = new Set<Shift>();
  const closing = new Set<Promise<unknown>>();
  let trials = 0;

  function end(shift: Shift): void {
    shifts.delete(shift);
    trials += shift.trials;
    const closed = shift
      .close()
      .then(() => house.cache.evict())
      .catch((err) => house.host.log.warn({ err }, "close failed"))
      .finally(() => closing.delete(closed));
    closing.add(closed);
  }

  async function beat(): Promise<void> {
    const notices = await board.notices();
    if (signal.aborted) return;
    for (const shift of shifts) {
      // A Redis that has forgotten the notice has not ended the run.
      const notice = notices.get(shift.home);
      if (notice) shift.obey(notice);
      if (shift.isOver) end(shift);
    }
    for (const [home, notice] of notices) {
      const served = [...shifts].some((shift) => shift.home === home && shift.terms === notice.terms);
      if (isOpen(notice) && !served) shifts.add(new Shift(house, board, room, home, notice));
    }
    await Promise.all([...shifts].map((shift) => shift.beat()));
  }

  while (!signal.aborted) {
    await unlessAborted(beat(), signal).catch((error) => signal.aborted || house.host.log.warn(messageOf(error)));
    await pause(BEAT_MS, signal);
  }
  for (const shift of shifts) end(shift);
  await Promise.all(closing);
  return trials;
}
