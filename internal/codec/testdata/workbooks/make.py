"""Saves one table of readings as each program does. It needs openpyxl, XlsxWriter and LibreOffice."""
import shutil
import subprocess
import tempfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

HEADER = ["site", "meter", "read at", "day", "clock", "uptime", "kwh", "ok", "zip", "double"]
ROWS = [
    ["Åre & Co", "007", datetime(2026, 3, 1, 10, 15), date(2026, 3, 1), time(0, 30),
     timedelta(hours=27, minutes=30), 1.1, True, 501, "=G4*2"],
    [None, "12", datetime(2026, 3, 1, 23, 59, 59), date(1999, 12, 31), time(23, 59, 59),
     timedelta(seconds=5), 0.1 + 0.2, False, 90210, "=G5*2"],
]
FORMATS = ["General", "@", "dd/mm/yyyy hh:mm", "d-mmm-yy", "h:mm AM/PM", "[h]:mm", '0.0 "kWh/day"', "General", "00000", "General"]


def with_openpyxl(path: str, from_1904: bool) -> None:
    book = openpyxl.Workbook()
    if from_1904:
        book.epoch = CALENDAR_MAC_1904
    book.active.title = "Prices"
    book.active.append(["price", 1])
    book.active.sheet_state = "hidden"
    sheet = book.active = book.create_sheet("March")
    for row in [["Readings for March"], [], HEADER, *ROWS]:
        sheet.append(row)
    for row in sheet[4:5]:
        for cell, number_format in zip(row, FORMATS, strict=True):
            cell.number_format = number_format
    sheet.merge_cells("A1:J1")
    sheet.merge_cells("A4:A5")
    book.save(path)


def with_xlsxwriter(path: str) -> None:
    with xlsxwriter.Workbook(path, {"date_1904": True}) as book:
        sheet = book.add_worksheet("March")
        sheet.merge_range("A1:J1", "Readings for March")
        sheet.merge_range("A4:A5", "")
        sheet.write_row("A3", HEADER)
        for number, row in enumerate(ROWS, 3):
            for column, value in enumerate(row):
                sheet.write(number, column, value, book.add_format({"num_format": FORMATS[column]}))
        sheet.write_rich_string("A4", "Åre ", book.add_format({"bold": True}), "& Co")
        book.add_worksheet("Empty")


def with_libreoffice(source: str, path: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["soffice", "--headless", "--convert-to", "xlsx", "--outdir", folder, source], check=True)
        shutil.move(Path(folder, source), path)


with_openpyxl("openpyxl.xlsx", False)
with_openpyxl("openpyxl-1904.xlsx", True)
with_xlsxwriter("xlsxwriter.xlsx")
with_libreoffice("openpyxl.xlsx", "libreoffice.xlsx")
with_libreoffice("openpyxl-1904.xlsx", "libreoffice-1904.xlsx")
