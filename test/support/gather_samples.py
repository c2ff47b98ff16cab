"""Makes one program of the C++ samples in Markdown pages: gather_samples.py OUTPUT PAGES...

Each sample becomes the body of a function that has a `queue`. Its includes move to the top.
"""

import re
import sys
from pathlib import Path

INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)
SAMPLE = re.compile(r"^```cpp\n(.*?)^```", re.MULTILINE | re.DOTALL)


def main():
    output, *pages = map(Path, sys.argv[1:])
    includes = ["#include <clkit/clkit.hpp>"]
    functions = []
    for page in pages:
        text = page.read_text(encoding="utf-8")
        for sample in SAMPLE.finditer(text):
            includes += INCLUDE.findall(sample[1])
            line = text.count("\n", 0, sample.start(1)) + 1
            body = f'#line {line} "{page.name}"\n{INCLUDE.sub("", sample[1])}'
            functions.append(f"void sample_{len(functions)}(clkit::Queue& queue) {{{{\n{body}}}}}")
    assert functions, "the manual has no samples"
    output.write_text("\n".join([*includes, *functions, "int main() {}\n"]), encoding="utf-8")


main()
