"""The diagnosis, the impairments and the error counts, in the command line's words."""

from PySide6.QtWidgets import QLabel, QVBoxLayout

from analyzer.gui import theme
from analyzer.gui.panels.form import FormPanel
from analyzer.gui.views.view import View


class FaultView(View):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[QLabel, QLabel]] = []
        panel = FormPanel()
        self._form = panel.form
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(panel)

    def draw(self, data: list[tuple[str, str]] | None) -> None:
        data = data or []
        while len(self.rows) < len(data):
            self.rows.append((theme.label(is_muted=True), theme.label(wraps=True)))
            self._form.addRow(*self.rows[-1])
        for index, labels in enumerate(self.rows):
            self._form.setRowVisible(labels[1], index < len(data))
            for label, text in zip(labels, data[index] if index < len(data) else ("", ""), strict=True):
                label.setText(text)
