inputs() { python - "$1" <<'END'
import csv, json, pathlib, sys, tempfile
receipts, folder = pathlib.Path("results/receipts").resolve(), pathlib.Path(tempfile.mkdtemp())
job = json.loads((receipts / f"{sys.argv[1]}.json").read_bytes())
for number, name in enumerate(job["needs"]):
    need = json.loads((receipts / f"{name}.json").read_bytes())
    own = folder / need["experiment"]
    if need["params"].keys() - job["params"].keys() or job["once"] > need["once"]:
        own /= f"{number:04d}"
        own.mkdir(parents=True)
        (own / "job.json").write_text(json.dumps(need | {"receipt": name}))
    own.mkdir(exist_ok=True)
    for file in (receipts / name / "out").iterdir():
        (own / file.name).exists() or (own / file.name).symlink_to(file)
with open("results/values.csv", encoding="utf-8") as source, open(folder / "values.csv", "w", encoding="utf-8") as target:
    rows, needs = csv.reader(source), set(job["needs"])
    column = (header := next(rows)).index("receipt")
    csv.writer(target).writerows([header, *(row for row in rows if row[column] in needs)])
print(folder)
END
}
