import { pathMatcher } from "./targets.ts";

/** Tests and their helpers. A nested `test/` folder is left out, as it is often shipped code, such as django.test. */
export const TEST_FILES = [
  "{test,spec}/**",
  "**/{tests,__tests__,__mocks__,__snapshots__,testdata}/**",
  "**/src/test/**",
  "**/*{.,_,-}{test,spec}.{js,jsx,ts,tsx,mjs,cjs,mts,cts,rb}",
  "**/{test,test-*}.{js,mjs,cjs}",
  "**/{test_*,*_test,test,tests}.py",
  "**/*_test.go",
];

export const isTestFile = pathMatcher(TEST_FILES);
