"""The frame of a side panel."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFormLayout, QFrame, QScrollArea, QWidget

from analyzer.gui import theme


class FormPanel(QScrollArea):
    """Rows go in ``form``. A ``problem`` with what was typed shows above them."""

    def __init__(self) -> None:
        super().__init__()
        page = QWidget()
        page.setObjectName("page")
        self.form = QFormLayout(page)
        self.form.setContentsMargins(6, 3, 6, 0)
        self.form.setVerticalSpacing(5)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.problem = theme.label(wraps=True)
        self.problem.setStyleSheet(f"color: {theme.BAD}")
        self.form.addRow(self.problem)
        self.complain("")
        self.setWidget(page)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(250)

    def sizeHint(self) -> QSize:
        return QSize(256, 360)

    def complain(self, text: str) -> None:
        self.problem.setText(text)
        self.form.setRowVisible(self.problem, bool(text))
