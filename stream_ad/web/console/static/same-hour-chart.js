// The hour that is asked about, beside the same hour on earlier days.
import { colour, draw, number, unitText } from "./charts.js";
import { Clock, DAY } from "./clock.js";

export function drawSameHour(element, { question, around, same_hour: { start, use } }) {
  const clock = new Clock(around.timezone), asked = Date.parse(question.hour), times = start.map(Date.parse);
  const isSameWeekday = (time) => clock.weekday(time) === clock.weekday(asked);
  const tone = (time) => (time === asked ? "asked" : isSameWeekday(time) ? "use" : "other");
  const amount = (value) => (value === null ? "No readings" : `<b>${number(value)} ${unitText(around.unit)}</b>`);
  const marked = times.filter(isSameWeekday);
  const bars = {
    type: "bar", x: times, y: use, width: 0.75 * DAY, hoverinfo: "text",
    hovertext: times.map((time, i) => `${clock.moment(time)}<br>${amount(use[i])}`),
    // The outline shows an hour of no use as a line, unlike one without readings.
    marker: { color: times.map((time) => colour(tone(time))), line: { width: 1.5, color: times.map((time) => colour(tone(time))) } },
  };
  const xaxis = { type: "linear", range: [(times[0] ?? asked) - DAY, asked + DAY], tickvals: marked, ticktext: marked.map(clock.date) };
  return draw(element, [bars], { unit: around.unit, xaxis });
}
