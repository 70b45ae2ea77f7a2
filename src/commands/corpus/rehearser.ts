export { type Rehearser, type RehearserOptions, withRehearser } from "../../trial/rehearse.ts";
