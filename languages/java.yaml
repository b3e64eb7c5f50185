java:
  extensions: [.java]
  images: [ctrun/java, "eclipse-temurin:21"]
  sample: class Main { public static void main(String[] a) { System.out.print(1); } }
  file: "{name}.java"
  # javac insists that a file is named after its public class, so any other is compiled from a copy.
  # The JVM passes over the archive of classes where an image has none.
  compile:
    - sh
    - -ec
    - |
      source=$1
      if [ "${source##*/}" != "$3.java" ]; then
          cp "$1" "$2/$3.java"
          source=$2/$3.java
      fi
      exec javac -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -J-XX:-UsePerfData \
          -J-XX:MaxRAMPercentage=60 -J-Xlog:disable \
          -J-XX:SharedArchiveFile=/usr/local/lib/ctrun/javac.jsa \
          -proc:none -encoding UTF-8 -d "$2" "$source"
    - sh
    - "{file}"
    - "{build}"
    - "{name}"
  # By default the heap would get only a quarter of the memory, and `assert` would check nothing.
  run: [java, -XX:+UseSerialGC, -XX:-UsePerfData, -XX:MaxRAMPercentage=70, -ea, -cp, "{build}:.",
        "{class}"]
