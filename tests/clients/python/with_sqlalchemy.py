"""SQLAlchemy: creating a schema, a flush that matches generated keys to its objects, reflection, and pandas."""

import pandas
from sqlalchemy import ForeignKey, create_engine, func, inspect, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class Book(Base):
    __tablename__ = "book"
    pages: Mapped[int] = mapped_column(index=True)
    shelf_id: Mapped[int] = mapped_column(ForeignKey("shelf.id", ondelete="CASCADE"))


class Shelf(Base):
    __tablename__ = "shelf"
    number: Mapped[int]
    books: Mapped[list[Book]] = relationship()


engine = create_engine("postgresql+psycopg://")
Base.metadata.create_all(engine)
with Session(engine) as session, session.begin():
    session.add_all(Shelf(number=n, books=[Book(pages=n), Book(pages=n)]) for n in range(200))
    matched = select(func.count()).select_from(Shelf).join(Shelf.books).where(Book.pages == Shelf.number)
    assert session.scalar(matched) == 400

schema = inspect(engine)
assert [index["column_names"] for index in schema.get_indexes("book")] == [["pages"]]
assert [(key["referred_table"], key["options"]) for key in schema.get_foreign_keys("book")] == [
    ("shelf", {"ondelete": "CASCADE"})
]
Base.metadata.drop_all(engine)

frame = pandas.DataFrame(
    {
        "depth": [1.5, None, 3],
        "Odd name": ["it's", None, "é"],
        "at": pandas.to_datetime(["2024-02-29 12:00:00.5", None, "1999-12-31 00:00:00.0"], utc=True),
    }
)
for method in (None, "multi"):
    frame.to_sql("frame", engine, index=False, if_exists="replace", method=method)
    pandas.testing.assert_frame_equal(pandas.read_sql_table("frame", engine), frame, check_dtype=False)
