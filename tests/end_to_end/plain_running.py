"""An athlete's progress from a release folder, in pandas, by NRCD's published formulas."""

import numpy as np
import pandas as pd


def standardised(folder):
    """Each result once, in order, without the altitude step."""
    def read(name):
        return pd.read_csv(folder / f"{name}.csv")

    key = ["meet_id", "running_event_id", "gender", "event_type"]
    courses = read("course_details")
    rows = read("result").merge(read("athlete")).merge(read("meet")).merge(read("running_event"))
    first = courses.drop_duplicates(key[:3]).drop(columns="event_type")
    own = rows[key].merge(courses.drop_duplicates(key), how="left")
    course = own.where(own.course_details_id.notna(), rows[key].merge(first, how="left"), axis=0)

    metres = rows.event_name.map(
        lambda name: float(name[:-1]) if name.endswith("m") else float(name[0]) * 1609.34)
    rows["raw"] = rows.result_time.map(
        lambda text: sum(float(part) * 60 ** i for i, part in enumerate(text.split(":")[::-1])))
    length = course.estimated_course_distance.fillna(metres)
    power = rows.gender.map({"M": 1.055, "F": 1.08})
    heat = 1 - 1.6e-5 * (course.temperature + course.dew_point - 100).clip(lower=0).fillna(0) ** 2
    grade = (1.04 ** (30.48 * course.elevation_gain.fillna(0) / length)
             * 0.9633 ** (30.48 * course.elevation_loss.fillna(0) / length))
    target = rows.gender.map({"M": 8000, "F": 6000})
    rows["time"] = rows.raw * heat * grade * (metres / length * target / length) ** power
    rows["date"] = pd.to_datetime(rows.start_date)
    rows = rows.drop_duplicates(["athlete_id", "meet_id", "running_event_id", "raw"])
    return rows.sort_values(["date", "raw"])


def progress(folder):
    """The model's metrics, by athlete."""
    def slope(frame, x, groups):
        centred = frame[[x, "time"]] - frame.groupby(groups)[[x, "time"]].transform("mean")
        squares = (centred[x] ** 2).groupby(frame.athlete_id).sum().replace(0, np.nan)
        return (centred[x] * centred.time).groupby(frame.athlete_id).sum() / squares

    rows = standardised(folder)
    rows["year"], rows["day"] = rows.date.dt.year, rows.date.dt.dayofyear
    athletes, seasons = rows.groupby("athlete_id"), rows.groupby(["athlete_id", "year"])
    gains = (1 - seasons.time.last() / seasons.time.first())[seasons.day.nunique() > 1]
    means = seasons.time.mean().reset_index()
    yearly = slope(means, "year", ["athlete_id"])
    return pd.DataFrame({
        "gender": athletes.gender.first(), "races": athletes.size(),
        "seasons": athletes.year.nunique(), "best_time_s": athletes.time.min(),
        "first_time_s": athletes.time.first(), "last_time_s": athletes.time.last(),
        "season_trend_s": 7 * slope(rows, "day", ["athlete_id", "year"]),
        "season_improvement_percent": 100 * gains.groupby("athlete_id").mean(),
        "yearly_trend_s": yearly,
        "yearly_improvement_percent": -100 * yearly / means.groupby("athlete_id").time.mean()})
