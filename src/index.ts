export { openGate } from "./gate/gate.ts";
