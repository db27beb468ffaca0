"""Other software's images, by sheets as clinics save them."""

import openpyxl
import pytest

from rascan.acquisition.archive import Archive
from rascan.acquisition.sheet import read_sheet
from rascan.core.errors import InputError
from rascan.core.tables import read_table
from tests.acquisition.homes import image_folder, sheet_rows, write_sheet

HEADER = "file,subject,joint,date,circumference_mm,grade"


def rows_of(path, **options):
    return [row.but(line=0) for row in read_sheet(read_table(path), path.parent, **options).rows]


def test_a_dry_run_stores_nothing_and_a_second_import_adds_nothing(rascan, sheet, tmp_path):
    assert rascan("import", sheet, "--dry-run", "--json").json["added"] == 8
    assert not (tmp_path / "home").exists()
    assert rascan("import", sheet, "--json").json["added"] == 8
    journal = (tmp_path / "home" / "journal.log").read_bytes()
    assert rascan("import", sheet, "--json").json["present"] == 8
    assert (tmp_path / "home" / "journal.log").read_bytes() == journal
    assert "8 identical" in rascan("replay").stdout


def test_a_bad_file_is_reported_and_the_others_go_in(rascan, sheet):
    first, second = (sheet.with_name(row["file"]) for row in sheet_rows(sheet)[:2])
    first.write_bytes(first.read_bytes()[:5000])
    second.unlink()
    result = rascan("import", sheet, "--json", status=1).json
    assert (result["added"], result["failed"]) == (6, 2)
    assert [row["line"] for row in result["rows"] if row["action"] == "failed"] == [2, 3]


def test_grades_can_follow_but_are_never_silently_replaced(rascan, sheet):
    rows = sheet_rows(sheet)
    rascan("import", write_sheet(sheet, [row | {"grade": ""} for row in rows]))
    assert rascan("import", write_sheet(sheet, rows), "--json").json["completed"] == 8
    rows[0]["grade"] = (int(rows[0]["grade"]) + 1) % 4
    assert "another grade" in rascan("import", write_sheet(sheet, rows), status=1).stdout


def test_a_clinics_sheet_reads_like_a_clean_one(tmp_path):
    clean, messy, book = (tmp_path / name for name in ("clean.csv", "messy.csv", "book.xlsx"))
    clean.write_text(
        f"{HEADER}\na.tif,007,R-PIP2,2024-03-25,61.5,2\nb.tif,Zoë,L-MCP3,2024-04-03,70,0\n"
    )
    lines = [
        ["Étude RA, export"],
        [],
        ["File", "SUBJECT", "Joint", "Date", "Circumference (cm)", "Grade"],
        ["a.tif", "007", "r pip 2", "25.03.2024", "6,15", "2"],
        [""] * 6,
        ["b.tif", "Zoë", "l-mcp3", "03.04.2024", "7,0", "0"],
    ]
    for encoding in ("cp1252", "utf-8-sig", "utf-16"):
        messy.write_bytes("\r\n".join(map(";".join, lines)).encode(encoding))
        assert rows_of(messy) == rows_of(clean)
    workbook = openpyxl.Workbook()
    for line in lines:
        workbook.active.append(line)
    workbook.save(book)
    assert rows_of(book) == rows_of(clean)
    assert rows_of(clean)[0].label.subject == "007"


def test_a_date_that_could_swap_the_visits_needs_settling(tmp_path):
    (path := tmp_path / "s.csv").write_text(
        f"{HEADER}\na.tif,1,R-PIP2,03/04/2024,60,2\nb.tif,1,R-PIP2,04/03/2024,60,1\n"
    )
    with pytest.raises(InputError, match="03/04/2024"):
        rows_of(path)
    assert [row.file.name for row in rows_of(path, date_order="dmy")] == ["b.tif", "a.tif"]
    assert [row.file.name for row in rows_of(path, date_order="mdy")] == ["a.tif", "b.tif"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.tif,1,R-PIP7,2024-01-01,60,1", "line 3: 'R-PIP7' is not a joint"),
        ("b.tif,1,R-PIP3,2024-01-01,6.2,1", "line 3: A circumference of 6.2 mm"),
        ("b.tif,1,R-PIP3,2024-01-01,60,4", "line 3: grade"),
        ("b.tif,,R-PIP3,2024-01-01,60,1", "line 3: the subject is empty"),
        ("a.tif,1,R-PIP3,2024-01-01,60,1", "line 3: a.tif is on line 2 too"),
        ("b.tif,1,R-PIP2,2024-01-01,60,1", "line 3: line 2 gives this joint another grade"),
    ],
)
def test_a_wrong_cell_is_named_by_its_line(tmp_path, row, cause):
    (tmp_path / "s.csv").write_text(f"{HEADER}\na.tif,1,R-PIP2,2024-01-01,60,2\n{row}\n")
    with pytest.raises(InputError, match=cause):
        rows_of(tmp_path / "s.csv")


def test_from_images_and_a_sheet_to_a_verdict_on_new_images(rascan, tmp_path):
    rascan("import", image_folder(tmp_path / "old", patients=22, joints=72))
    rascan("train", "site")
    rascan("import", image_folder(tmp_path / "new", patients=3, joints=10, seed=1))

    def changes(cohort):
        rows = rascan("export", "changes", "--json").json
        return [row for row in rows if row["subject"].startswith(cohort)]

    assert {row["verdict"] for row in changes("SIM1")} == {None}
    rascan("model", "activate", "site")
    new = changes("SIM1")
    assert {(row["model"], row["demonstration"]) for row in new} == {("site", False)}
    assert sum((row["verdict"] == "improved") == row["improved"] for row in new) >= 7
    for rows, is_marked in ((changes("SIM0"), True), (new, False)):
        shown = rascan("compare", rows[0]["baseline"], rows[0]["followup"]).stdout
        assert ("training patients" in shown) == is_marked
    rascan("model", "deactivate")
    assert {row["verdict"] for row in changes("SIM1")} == {None}


def test_simulated_scans_stay_out_of_a_real_study(rascan, filled_home, sheet):
    rascan(
        "import",
        write_sheet(sheet, [row | {"subject": "R" + row["subject"]} for row in sheet_rows(sheet)]),
    )
    with Archive(filled_home) as archive:
        study = archive.study()
    assert (len(study), study.simulated, study.left_out) == (4, False, {"simulated": 4})
