"""Turns what `tmux capture-pane -e` gives into a picture of a terminal."""

import re
import unicodedata

from PIL import Image, ImageDraw, ImageFont

FONTS = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono"
CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 9, 19, 15, 12
THEMES = {"dark": ((24, 25, 30), (218, 220, 226)), "light": ((255, 255, 255), (30, 32, 38))}
BASIC = [0x000000, 0xCD3131, 0x0DA060, 0xB89500, 0x2472C8, 0xBC3FBC, 0x11A8CD, 0xCCCCCC]
# Like most terminals, it draws lines and blocks itself, so that they join up.
LINES = {"─": "lr", "│": "ud", "┌": "dr", "╭": "dr", "┐": "dl", "╮": "dl", "└": "ur", "╰": "ur",
         "┘": "ul", "╯": "ul", "├": "udr", "┤": "udl", "┬": "lrd", "┴": "lru", "┼": "udlr"}  # fmt: skip


def colour(index):
    if index < 16:
        return tuple(BASIC[index % 8].to_bytes(3, "big"))
    if index >= 232:
        return (8 + 10 * (index - 232),) * 3
    levels = ((index - 16) // 36, (index - 16) // 6 % 6, (index - 16) % 6)
    return tuple(55 + 40 * level if level else 0 for level in levels)


def apply_sequence(style, parameters):
    codes = [int(code or 0) for code in parameters.split(";")]
    while codes:
        code = codes.pop(0)
        side = "paper" if code // 10 in (4, 10) else "ink"
        if code == 0:
            style.clear()
        elif code < 10:
            style[code] = True
        elif code % 10 == 8:
            style[side], codes = colour(codes[1]), codes[2:]
        else:
            style[side] = None if code % 10 == 9 else colour(code % 10)


def cells(capture):
    style = {}
    for y, line in enumerate(capture.splitlines()):
        x = 0
        for parameters, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if not character:
                apply_sequence(style, parameters)
                continue
            width = 1 + (unicodedata.east_asian_width(character) in "WF")
            yield x, y, width, character, style
            x += width


def draw_shape(draw, character, box, ink):
    left, top, right, bottom = box
    x, y, code = (left + right) // 2, (top + bottom) // 2, ord(character)
    if character in LINES:
        ends = {"l": (left, y), "r": (right, y), "u": (x, top), "d": (x, bottom)}
        for end in LINES[character]:
            draw.line([(x, y), ends[end]], ink)
    elif "▁" <= character <= "█":
        draw.rectangle([left, bottom + 1 - CELL_HEIGHT * (code - 0x2580) // 8, right, bottom], ink)
    elif "▉" <= character <= "▏":
        draw.rectangle([left, top, left + CELL_WIDTH * (0x2590 - code) // 8 - 1, bottom], ink)
    elif character in "━╸":
        draw.rectangle([left, y - 2, right if character == "━" else x, y + 2], ink)
    elif character == "▐":
        draw.rectangle([x + 1, top, right, bottom], ink)
    else:
        return False
    return True


def render(capture, columns, rows, theme="dark"):
    background, foreground = THEMES[theme]
    fonts = [ImageFont.truetype(f"{FONTS}{weight}.ttf", FONT_SIZE) for weight in ("", "-Bold")]
    size = (columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, background)
    draw = ImageDraw.Draw(image)
    for x, y, width, character, style in cells(capture):
        ink, paper = style.get("ink") or foreground, style.get("paper") or background
        if style.get(7):
            ink, paper = paper, ink
        if style.get(2):
            ink = tuple((a + b) // 2 for a, b in zip(ink, paper))
        left, top = MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT
        box = (left, top, left + width * CELL_WIDTH - 1, top + CELL_HEIGHT - 1)
        draw.rectangle(box, paper)
        if not draw_shape(draw, character, box, ink):
            draw.text((left, top), character, ink, fonts[1 in style])
        if style.get(4):
            draw.line([(left, box[3] - 1), (box[2], box[3] - 1)], ink)
    return image
