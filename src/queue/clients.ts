// Both packages are CommonJS. Once they are bundled, `import()` finds their names only through a module like this one.
export { Queue, WaitingError, Worker } from "bullmq";
export { Redis } from "ioredis";
