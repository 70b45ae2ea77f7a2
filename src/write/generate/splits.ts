import { basename, dirname } from "node:path";
import { seedFrom } from "../../domain/random.ts";
import type { Split, Task } from "../../domain/task.ts";
import type { WrittenDraft } from "./drafts.ts";

export interface PlacedDraft extends WrittenDraft {
  id: string;
  split: Split;
}

const TRAIN_SHARE = 1 / 3;

/**
 * Gives each draft a free id, `<folder>/<scenario>-<number>`, and a split. About a third of each kind is for training.
 * Variants go together, and with those that the corpus already has: what is learnt on one carries over to the others.
 */
export function placeDrafts(folder: string, drafts: WrittenDraft[], corpus: Task[]): PlacedDraft[] {
  const stemOf = ({ scenario }: WrittenDraft): string => `${folder}/${scenario}`.normalize("NFC");
  const splits = new Map<WrittenDraft, Split>();
  for (const kind of new Set(drafts.map((draft) => draft.kind))) {
    const own = drafts.filter((draft) => draft.kind === kind);
    const keyOf = (draft: WrittenDraft): string => (kind === "work" ? stemOf(draft) : draft.task.prompt);
    // Not in the writer's order, in which the last may well be the hardest.
    const keys = [...new Set(own.map(keyOf))].sort((a, b) => seedFrom(a) - seedFrom(b));
    let wanted = TRAIN_SHARE * own.length;
    for (const key of keys) {
      const variants = own.filter((draft) => keyOf(draft) === key);
      const earlier = corpus.find(({ id }) => id.replace(/-\d+$/, "") === key)?.split;
      const split = earlier ?? (wanted >= variants.length / 2 ? "train" : "holdout");
      if (split === "train") wanted -= variants.length;
      for (const variant of variants) splits.set(variant, split);
    }
  }

  // A task may have been given another id than its folder's.
  const taken = new Set(corpus.flatMap(({ id, file }) => [id, `${folder}/${basename(dirname(file))}`]));
  return drafts.map((draft) => {
    let number = 1;
    while (taken.has(`${stemOf(draft)}-${number}`)) number++;
    const id = `${stemOf(draft)}-${number}`;
    taken.add(id);
    return { ...draft, id, split: splits.get(draft) as Split };
  });
}
