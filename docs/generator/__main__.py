from . import reference_pages

for page, text in reference_pages().items():
    if not page.exists() or page.read_text("utf-8") != text:
        page.write_text(text, "utf-8", newline="\n")
        print(f"Wrote {page}")
