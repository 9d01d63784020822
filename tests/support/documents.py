"""Small PDF and Word files, written by hand so that quick tests need no browser."""

import html
import io
import zipfile

_ENCRYPTION = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>"
_PICTURE = "q 595 0 0 842 0 0 cm /Scan Do Q"
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def pdf(*pages, encrypted=False, rotation=0):
    """A PDF. A page is a list of lines, in which "" is a gap; or None for a scanned page."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids "
        f"[{' '.join(f'{5 + 2 * n} 0 R' for n in range(len(pages)))}] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier >>",
        _stream(
            "a", "/Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8"
        ),
    ]
    for lines in pages:
        shown = "".join(f"({line}) ' " if line else "T* " for line in lines or ())
        objects.append(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] "
            f"/Rotate {rotation} /Contents {len(objects) + 2} 0 R "
            "/Resources << /Font << /F 3 0 R >> /XObject << /Scan 4 0 R >> >> >>"
        )
        objects.append(
            _stream(_PICTURE if lines is None else f"BT /F 10 Tf 12 TL 50 800 Td {shown}ET")
        )
    body = "%PDF-1.4\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"/Size {len(objects) + 1} /Root 1 0 R /ID [<00> <00>] {_ENCRYPTION * encrypted}"
    return f"{body}{table}trailer\n<< {trailer} >>\nstartxref\n{len(body)}\n%%EOF".encode()


def _stream(content, entries=""):
    return f"<< {entries} /Length {len(content)} >>\nstream\n{content}\nendstream"


def word_paragraph(text, style=None):
    properties = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{properties}<w:r><w:t>{html.escape(text)}</w:t></w:r></w:p>"


def docx(*blocks):
    """A Word document of blocks in its own XML."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        xml = f'<w:document xmlns:w="{_WORD}"><w:body>{"".join(blocks)}</w:body></w:document>'
        archive.writestr("word/document.xml", xml)
    return content.getvalue()


def print_pdf(page, path, title, paragraphs, paper="A5"):
    """Have Chromium print a document, with its header and footer."""
    body = "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs)
    page.set_content(f"<title>{title}</title><h1>{title}</h1>{body}")
    margin = dict.fromkeys(("top", "bottom", "left", "right"), "2cm")
    page.pdf(path=path, format=paper, margin=margin, display_header_footer=True)
    return path
