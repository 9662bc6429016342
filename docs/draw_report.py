"""Redraws the README's picture from `distrep demo`. Needs the `test` extra and Chromium."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import distrep

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-lcd-text",  # Coloured fringes on letters would double the file's size.
    "--disable-sync",
]


def main() -> None:
    with TemporaryDirectory() as out:
        report = distrep.demo(out=out).folder.read("report.html").to_pybytes().decode()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 952, "height": 800})
        page.set_content(report)
        finding = page.locator("#findings li").nth(2).bounding_box()
        height = finding["y"] + finding["height"] + 14
        page.screenshot(
            path=Path(__file__).with_name("report.png"),
            full_page=True,
            clip={"x": 0, "y": 0, "width": 952, "height": height},
        )


if __name__ == "__main__":
    main()
