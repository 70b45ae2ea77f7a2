/** Jest, go test and cargo test write no JUnit report. A mined task hides one of these beside its tests to do so. */
export interface Reporter {
  path: string;
  content: string;
}

export const JEST_REPORTER: Reporter = {
  path: ".junit/reporter.cjs",
  content: String.raw`const { writeFileSync } = require("fs");
const { relative } = require("path");
const { env } = require("process");

const escape = (text) => text.replace(/[&<"\x00-\x1f]/g, (mark) => "&#" + mark.charCodeAt(0) + ";");
const BODIES = { passed: "", failed: "<failure/>" };

module.exports = class {
  onRunComplete(_contexts, { testResults }) {
    const cases = testResults.flatMap((file) =>
      file.testResults.map(({ fullName, status }) => {
        const names = 'classname="' + escape(relative(".", file.testFilePath)) + '" name="' + escape(fullName) + '"';
        return "<testcase " + names + ">" + (BODIES[status] ?? "<skipped/>") + "</testcase>";
      }),
    );
    writeFileSync(env.EVOLVE_JUNIT, "<testsuite>" + cases.join("\n") + "</testsuite>");
  }
};
`,
};

export const LINE_REPORTER: Reporter = {
  path: ".junit/reporter.awk",
  content: String.raw`# Passes on the output of go test -v or cargo test, and writes its results as a JUnit report.
function record(name, passed) {
  gsub(/&/, "\\&amp;", name); gsub(/</, "\\&lt;", name); gsub(/"/, "\\&quot;", name)
  print "<testcase name=\"" name "\">" (passed ? "" : "<failure/>") "</testcase>" > report
}
BEGIN { report = ENVIRON["EVOLVE_JUNIT"]; print "<testsuite>" > report }
{ print }
/^ *--- (PASS|FAIL): / { record($3, $2 == "PASS:") }
/^test .* \.\.\. (ok|FAILED)$/ { record($2, $NF == "ok") }
END { print "</testsuite>" > report }
`,
};
