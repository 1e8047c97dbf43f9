// Unpacks what report/page.c wrote. A list of figures has one for each measure, but for zeros at
// its end.
const data = JSON.parse(document.getElementById("data").textContent);
const profile = data.profile;

const frames = data.frames.map(([name, label, file, line, firstLine, builtin, source]) => ({
  name, label, file, line, firstLine,
  type: builtin ? "builtin" : file === null ? "other" : "lua",
  source: data.sources[source],
}));

const unpackRow = ([frame, self, total]) => ({ frame: frames[frame], self, total });
const rows = { lines: data.lines.map(unpackRow), functions: data.functions.map(unpackRow) };

const FOLDED = { name: "(folded away)", label: "(folded away)", type: "folded", file: null };

// Calls visit(parent, frame, self) for node 1, 2 and so on. Node 0 is the root.
function eachNode(visit) {
  for (let i = 0; i < data.nodes.length; i += 3) {
    const what = data.nodes[i + 1];
    const frame = typeof what === "number" ? frames[what]
      : what === null ? FOLDED : { name: what, label: what, type: "kind", file: null };
    visit(data.nodes[i], frame, data.nodes[i + 2]);
  }
}
