// node in_32_bits.mjs INTERPRETER FLASH LINE...
// Runs each line of Python on a 32-bit MicroPython whose file system holds the folder FLASH.
import { readFileSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

const [interpreter, flash, ...lines] = process.argv.slice(2);
const { loadMicroPython } = await import(interpreter);
const board = await loadMicroPython({ heapsize: 1 << 20 });
for (const path of readdirSync(flash, { recursive: true })) {
  if (statSync(join(flash, path)).isFile()) {
    board.FS.mkdirTree(dirname("/" + path));
    board.FS.writeFile("/" + path, readFileSync(join(flash, path)));
  }
}
for (const line of lines) board.runPython(line);
